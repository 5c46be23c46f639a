#include "client/env/transaction.hpp"

#include "client/env/layout.hpp"
#include "client/env/undo.hpp"
#include "schema/archive/folders.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline env {
namespace {

/// Whether a file that is made in one folder can be renamed into the other, and then has the group
/// that it would have been given there.
bool are_alike(const FileStamp& left, const FileStamp& right) {
  return left.device == right.device && left.hands_down_group == right.hands_down_group &&
         (!left.hands_down_group || left.group == right.group);
}

bool hold_the_same(const Path& left, const Path& right) {
  const FileStamp first = stamp_of(left).value();
  const FileStamp second = stamp_of(right).value();
  if (first.link && second.link) {
    return link_target(left) == link_target(right);
  }
  return first.regular && second.regular && first.size == second.size &&
         digest_of(File::open(left)) == digest_of(File::open(right));
}

/// Tells whether a file has been met before, whatever links lead to it.
class DistinctFiles {
 public:
  bool is_new(const std::string& path) {
    const std::string_view folder = folder_holding(path);
    const auto [real, is_first] = m_real_folders.try_emplace(std::string(folder));
    if (is_first) {
      real->second = real_path(folder).string();
    }
    return m_seen.insert(real->second + path.substr(folder.size())).second;
  }

 private:
  std::map<std::string, std::string> m_real_folders;
  std::set<Path> m_seen;
};

using Moves = std::vector<std::pair<Path, Path>>;

/// A folder that `to` lacks goes in whole, with one rename. With `records`, those are left for it.
void merge_into(const Path& from, const Path& to, Moves* records) {
  if (!is_folder(to)) {
    return move_path(from, to);
  }
  if (!stamp_of(from).value().directory) {
    remove_empty_folders(to);
    return move_path(from, to);
  }
  for (const Path& entry : list_folder(from)) {
    throw_if_interrupted();
    if (const Path name = entry.filename();
        records == nullptr || record_holding(name.string()).empty()) {
      merge_into(entry, to / name, records);
    } else {
      records->emplace_back(entry, to / name);
    }
  }
}

}  // namespace

Transaction::Transaction(const EnvironmentLock& lock, Reporter& reporter)
    : m_root(lock.root()), m_reporter(&reporter), m_journal{.root = m_root, .id = random_hex(8)} {
  m_entered[""] = stamp_of(m_root / work_folder, Links::followed).value();
}

Transaction::~Transaction() {
  try {
    if (m_is_open) {
      roll_back();
    }
  } catch (const std::exception& error) {
    m_reporter->warn(
        std::string("the change could not be undone, and the next install will try again: ") +
        error.what());
  }
}

void Transaction::create_environment(const std::function<void()>& create) {
  m_journal.creating = true;
  m_journal.write();
  create();
  m_journal.write();  // For the time, by the clock that the files have.
  m_journal.made_ns = m_journal.written_ns;
  m_journal.write();
}

std::string Transaction::from_root(const Path& target) const {
  if (!is_within(target, m_root) || target == m_root) {
    fail(ErrorKind::failure, "{} is outside {}", target.string(), m_root.string());
  }
  std::string_view inside = std::string_view(target.string()).substr(m_root.string().size());
  consume(inside, "/");
  return std::string(inside);
}

/// Makes an area of each folder on the way to this one that needs to be.
const FileStamp& Transaction::enter(std::string_view folder) {
  if (const auto known = m_entered.find(folder); known != m_entered.end()) {
    return known->second;
  }
  FileStamp base = enter(folder_holding(folder));
  const Path path = m_root / folder;
  if (const auto own = stamp_of(path, Links::followed);
      own && own->directory &&
      (!are_alike(*own, base) || (is_link(path) && !is_within(real_path(path), m_root)))) {
    base = *own;
    m_journal.areas.emplace_back(folder);
    m_journal.write();
  }
  return m_entered[std::string(folder)] = base;
}

std::string Transaction::stage(const Path& target, const std::string& project) {
  const std::string inside = from_root(target);
  const std::string_view folder = folder_holding(inside);
  std::unique_lock lock(m_mutex);
  enter(folder);
  std::string path = m_journal.staged(inside);
  // It may have been staged in another case, or by way of another link to its area.
  if (!m_staged.insert_or_assign(inside, project).second || on_windows ||
      m_journal.areas.size() > 1) {
    discard(path);
  }
  if (!m_staged_folders.contains(folder)) {
    lock.unlock();
    make_directories(std::string(folder_holding(path)));
    lock.lock();
    m_staged_folders.emplace(folder);
  }
  return path;
}

bool Transaction::adopt(const Path& from, const Path& target, const Strings& files,
                        const std::string& project) {
  const std::scoped_lock lock(m_mutex);
  const Strings inside = mapped(files, [&](const std::string& file) { return from_root(file); });
  const Path stage = m_journal.folder_of("") / "stage";
  for (const std::string& path : inside) {
    enter(folder_holding(path));
    if (!m_journal.areas.empty() && !is_within(m_journal.staged(path), stage)) {
      return false;
    }
  }
  const Path staged = stage / from_root(target);
  if (stamp_of(staged) || try_make_directories(staged.parent_path()) || try_move(from, staged)) {
    return false;
  }
  for (const std::string& path : inside) {
    m_staged.insert_or_assign(path, project);
    m_staged_folders.emplace(folder_holding(path));
  }
  return true;
}

void Transaction::remove(const Path& target, const std::string& project) {
  m_removals.emplace(from_root(target), project);
}

void Transaction::set_aside(const Path& target, const std::string& project) {
  m_displaced.emplace(from_root(target), project);
}

void Transaction::clear_way_for(const std::string& path, const std::string& project) {
  const Path target = m_root / path;
  const auto there = m_removals.contains(path) ? std::nullopt : stamp_of(target);
  if (!there) {
    return;
  }
  if (there->directory) {
    for (const Path& inner : files_under(target)) {
      set_aside(inner, project);
    }
  } else if (is_folder(target) && stamp_of(m_journal.staged(path)).value().regular) {
    // Such a link, as an environment's lib64 is, stands for a folder that others use.
    fail(ErrorKind::usage, "a file would replace {}, which is a link to a directory",
         target.string());
  } else {
    (hold_the_same(target, m_journal.staged(path)) ? m_removals : m_displaced)
        .emplace(path, project);
  }
}

void Transaction::prepare_journal() {
  std::set<std::string, std::less<>> missing;
  std::set<std::string> folders;
  for (const std::string& folder : m_staged_folders) {
    add_with_those_above(folders, folder);
  }
  // In this order, a folder comes after any other that holds it.
  for (const std::string& folder : folders) {
    if (missing.contains(folder_holding(folder))) {
      missing.insert(folder);
    } else if (!is_folder(m_root / folder)) {
      missing.insert(folder);
      m_displaced.emplace(folder, m_staged.lower_bound(folder + "/")->second);
    }
  }

  std::map<std::string, Journal::Change> changes;
  // The paths move to the journal, so that a large install does not hold each twice.
  const std::size_t staged = m_staged.size();
  while (!m_staged.empty()) {
    auto file = m_staged.extract(m_staged.begin());
    if (!missing.contains(folder_holding(file.key()))) {
      clear_way_for(file.key(), file.mapped());
    }
    changes[file.mapped()].added.push_back({std::move(file.key())});
  }
  DistinctFiles distinct;
  for (const Files* files : {&m_removals, &m_displaced}) {
    for (const auto& [path, project] : *files) {
      if (const auto stamp = stamp_of(m_root / path);
          stamp && !stamp->directory && distinct.is_new(m_root / path)) {
        enter(folder_holding(path));
        changes[project].removed.push_back({.path = path, .is_kept = files == &m_displaced});
      }
    }
  }

  std::size_t number = 0;
  Journal journal = m_journal;
  journal.made_folders.assign(missing.begin(), missing.end());
  for (auto& [project, change] : changes) {
    change.project = project;
    for (Journal::Removed& file : change.removed) {
      file.number = file.is_kept ? 0 : number++;
    }
    parallel_for(change.added.size(), [&, &added = change.added](std::size_t index) {
      const FileStamp stamp = stamp_of(journal.staged(added[index].path)).value();
      added[index].size = stamp.size;
      added[index].mtime_ns = stamp.mtime_ns;
    });
    journal.changes.push_back(std::move(change));
  }
  m_journal = std::move(journal);
  m_journal.write();
  trace(fmt::format("adding {} to {}, and taking out {}", count_of(staged, "file"), m_root.string(),
                    number));
}

void Transaction::take_out() {
  Path made;
  for (const bool records : {true, false}) {
    for (const Journal::Change& change : m_journal.changes) {
      for (const Journal::Removed& file : change.removed) {
        if (record_holding(file.path).empty() == records) {
          continue;
        }
        throw_if_interrupted();
        const Path place = m_journal.taken(file);
        if (place.parent_path() != made) {
          make_directories(made = place.parent_path());
        }
        move_path(m_root / file.path, place);
      }
    }
    remove_vacated();
  }
}

void Transaction::remove_vacated() const {
  std::set<std::string_view> vacated;
  for (const Journal::Change& change : m_journal.changes) {
    for (const Journal::Removed& file : change.removed) {
      vacated.insert(folder_holding(file.path));
    }
  }
  for (std::string_view folder : vacated) {
    while (!folder.empty() && !includes(m_lasting, m_root / folder) &&
           remove_if_empty(m_root / folder)) {
      folder = folder_holding(folder);
    }
  }
}

void Transaction::apply(const std::vector<Path>& lasting) {
  if (m_staged.empty() && m_removals.empty() && m_displaced.empty()) {
    return;
  }
  m_lasting = lasting;
  prepare_journal();
  take_out();
  Strings areas = m_journal.areas;
  areas.emplace_back();
  Moves records;
  for (const std::string& area : areas) {
    if (const Path stage = m_journal.folder_of(area) / "stage"; is_folder(stage)) {
      merge_into(stage, normal_path(m_root / area), &records);
    }
  }
  for (const auto& [from, to] : records) {
    // Two areas that are one folder list it twice.
    if (stamp_of(from)) {
      merge_into(from, to, nullptr);
    }
  }
}

Strings Transaction::commit() {
  throw_if_interrupted();
  m_journal.close();
  // From here on nothing may undo it, and nothing below can throw for a fault of the disk.
  m_is_open = false;
  m_journal.sweep();
  if (!m_journal.areas.empty()) {
    remove_vacated();
  }
  return report_kept(m_journal, *m_reporter);
}

bool Transaction::roll_back() {
  m_is_open = false;
  return undo(m_journal, UndoneBy::its_own_run, *m_reporter);
}

}  // namespace tfget::inline env
