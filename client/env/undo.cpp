#include "client/env/undo.hpp"

#include <algorithm>
#include <ranges>

#include "client/env/layout.hpp"
#include "client/env/name_lists.hpp"
#include "client/env/venv.hpp"
#include "registry/choose/family.hpp"
#include "schema/archive/folders.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline env {
namespace {

using Change = Journal::Change;

void move_with_folders(const Path& from, const Path& to) {
  make_directories(to.parent_path());
  move_path(from, to);
}

void remove_empty_above(const Path& file, const Path& stop) {
  for (Path folder = file.parent_path(); folder != stop && remove_if_empty(folder);) {
    folder = folder.parent_path();
  }
}

class Undo {
 public:
  Undo(const Journal& journal, UndoneBy by, Reporter& reporter)
      : m_journal(&journal), m_root(journal.root), m_by(by), m_reporter(&reporter) {}

  bool run() {
    find_later_work();
    std::vector<const Change*> going;
    const Change* own = nullptr;
    for (const Change& change : m_journal->changes) {
      if (!m_later_work.empty() && is_complete(change)) {
        m_stopped = true;
      } else if (m_journal->creating && change.project.empty() && !m_journal->id.empty()) {
        own = &change;
      } else {
        going.push_back(&change);
      }
    }
    take_back(going);
    const std::string stranger = m_journal->creating ? stranger_in_new_environment(own) : "";
    if (own != nullptr && (stranger.empty() || !is_complete(*own))) {
      take_back({own});
    }
    if (m_journal->creating && (stranger.empty() || !m_journal->made_ns)) {
      remove_venv(m_root, m_journal->made_ns);
    } else if (m_journal->creating && !m_stopped) {
      m_reporter->warn(fmt::format("the new environment stays, since tfget did not write {}",
                                   (m_root / stranger).string()));
    }
    report();
    return !m_stopped && m_taken_over.empty();
  }

 private:
  enum class State { staged, in_place, changed, gone };

  State state_of(const Journal::Added& file) const {
    // A file that is still staged was never put in, however like it the one in its place is. Moving
    // the others back keeps that true if this is itself cut short.
    if (stamp_of(m_journal->staged(file.path))) {
      return State::staged;
    }
    const auto stamp = stamp_of(m_root / file.path);
    if (!stamp) {
      return State::gone;
    }
    return !stamp->directory && stamp->size == file.size && stamp->mtime_ns == file.mtime_ns
               ? State::in_place
               : State::changed;
  }

  bool is_out(const Journal::Removed& file) const {
    return stamp_of(m_journal->taken(file)).has_value();
  }

  bool is_written_since(const std::string& path) const {
    return stamp_of(m_root / path).value_or(FileStamp()).mtime_ns > m_journal->written_ns;
  }

  bool is_complete(const Change& change) const {
    return std::ranges::all_of(change.removed, [&](const auto& file) { return is_out(file); }) &&
           std::ranges::none_of(change.added,
                                [&](const auto& file) { return state_of(file) == State::staged; });
  }

  void note_later_work(std::string_view path, const std::string& taken_over) {
    m_later_work = m_later_work.empty() ? std::string(path) : m_later_work;
    if (!taken_over.empty()) {
      m_taken_over.insert(taken_over);
    }
  }

  /// Returns the records that the change itself writes or removes.
  std::set<std::string_view> look_at(const Change& change) {
    std::set<std::string_view> records;
    std::set<std::string_view> put_in;
    for (const Journal::Added& file : change.added) {
      const std::string_view record = record_holding(file.path);
      const State state = state_of(file);
      records.insert(record);
      if (state == State::in_place) {
        put_in.insert(file.path);
      } else if (state != State::staged && (!record.empty() || m_by == UndoneBy::a_later_run)) {
        note_later_work(file.path, record.empty() ? "" : change.project);
      } else if (!record.empty() && is_written_since(file.path)) {
        note_later_work(file.path, change.project);  // Another tool has put in that very version.
      }
    }
    for (const Journal::Removed& file : change.removed) {
      const std::string_view record = record_holding(file.path);
      records.insert(record);
      if (!record.empty() && !put_in.contains(file.path) &&
          is_out(file) == stamp_of(m_root / file.path).has_value()) {
        note_later_work(file.path, change.project);
      }
    }
    records.erase("");
    return records;
  }

  void find_later_work() {
    std::set<std::string_view> records;
    for (const Change& change : m_journal->changes) {
      records.merge(look_at(change));
    }
    std::set<std::string_view> sites;
    std::ranges::transform(records, std::inserter(sites, sites.end()), folder_holding);
    for (const std::string_view site : sites) {
      for (const std::string& name : names_in(m_root / site)) {
        const std::string path = Path(site) / name;
        if (!record_holding(name).empty() && !records.contains(path) && is_written_since(path)) {
          note_later_work(path,
                          family_key(normal_name(cut(Path(name).stem().string(), "-").first)));
        }
      }
    }
    std::erase_if(m_taken_over, [&](const std::string& project) {
      return !includes(m_journal->changes, project, &Change::project);
    });
  }

  /// Records go first, so that no tool takes a half-removed package for a whole one.
  void take_out_added(const Change& change, Strings& taken) {
    for (const bool records : {true, false}) {
      for (const Journal::Added& file : change.added) {
        const State state =
            record_holding(file.path).empty() != records ? state_of(file) : State::staged;
        if (state == State::in_place) {
          move_with_folders(m_root / file.path, m_journal->staged(file.path));
          taken.push_back(m_root / file.path);
        } else if (state == State::changed && m_later_work.empty()) {
          keep(m_root / file.path, file.path);
          taken.push_back(m_root / file.path);
        }
      }
    }
  }

  void put_back_removed(const Change& change) {
    for (const bool records : {false, true}) {
      for (const Journal::Removed& file : change.removed) {
        if (record_holding(file.path).empty() == records || !is_out(file)) {
          continue;
        }
        const Path target = m_root / file.path;
        remove_if_empty(target);
        if (!stamp_of(target) && !try_make_directories(target.parent_path())) {
          move_path(m_journal->taken(file), target);
          remove_empty_above(file.is_kept ? m_journal->taken(file) : Path(), m_root / work_folder);
        } else if (!file.is_kept) {
          keep(m_journal->taken(file), file.path);
        }
      }
    }
  }

  /// The old files that the other tool did not know of, and so has left.
  void finish_removing(const Change& change) {
    for (const Journal::Removed& file : change.removed) {
      const Path target = m_root / file.path;
      if (const auto stamp = is_out(file) ? std::nullopt : stamp_of(target);
          stamp && !file.is_kept && stamp->changed_ns <= m_journal->written_ns) {
        move_with_folders(target, m_journal->taken(file));
        remove_empty_above(target, m_root);
      }
    }
  }

  void take_back(const std::vector<const Change*>& changes) {
    Strings taken;
    for (const Change* change : changes) {
      take_out_added(*change, taken);
    }
    remove_bytecode_of(taken);
    for (const auto& folder : std::views::reverse(m_journal->made_folders)) {
      remove_if_empty(m_root / folder);
    }
    for (const Change* change : changes) {
      m_taken_over.contains(change->project) ? finish_removing(*change) : put_back_removed(*change);
    }
  }

  void keep(const Path& file, const std::string& path) {
    Path place = m_journal->kept(path);
    while (stamp_of(place)) {
      place += "~";
    }
    move_with_folders(file, place);
    m_set_aside.push_back(place);
  }

  /// Something in it that came neither with the environment nor from `own`; empty if nothing did.
  std::string stranger_in_new_environment(const Change* own) const {
    std::set<std::string_view> known;
    for (std::size_t i = 0; own != nullptr && i < own->added.size(); ++i) {
      if (state_of(own->added[i]) == State::in_place) {
        known.insert(own->added[i].path);
      }
    }
    for (std::string& path : strangers_in_venv(m_root, m_journal->made_ns)) {
      if (!known.contains(path)) {
        return std::move(path);
      }
    }
    return {};
  }

  void report() const {
    if (m_stopped || !m_taken_over.empty()) {
      m_reporter->warn(
          fmt::format("the change was not fully undone, because another program has since written "
                      "{}; `tfget verify` tests what is installed now",
                      (m_root / m_later_work).string()));
    }
    warn_of_files("kept what was changed during the install and could not stay in place: ",
                  m_set_aside, *m_reporter);
    report_kept(*m_journal, *m_reporter);
  }

  const Journal* m_journal;
  Path m_root;
  UndoneBy m_by;
  Reporter* m_reporter;
  /// The first sign that someone else has worked here; empty if there is none.
  std::string m_later_work;
  /// The projects that another tool has installed or removed since.
  std::set<std::string> m_taken_over;
  bool m_stopped = false;
  Strings m_set_aside;
};

}  // namespace

bool undo(const Journal& journal, UndoneBy by, Reporter& reporter) {
  const bool whole = Undo(journal, by, reporter).run();
  journal.close();
  journal.sweep();
  return whole;
}

Strings report_kept(const Journal& journal, Reporter& reporter) {
  Strings places;
  for (const Change& change : journal.changes) {
    for (const Journal::Removed& file : change.removed) {
      if (std::error_code ignored;
          file.is_kept && stamp_of(journal.taken(file), Links::kept, ignored)) {
        places.push_back(journal.taken(file));
      }
    }
  }
  warn_of_files("kept what had been edited, or what no package owns: ", places, reporter);
  return places;
}

}  // namespace tfget::inline env
