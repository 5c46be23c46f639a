#include "client/install/transaction.hpp"

#include <algorithm>
#include <ranges>

#include "client/install/layout.hpp"
#include "client/install/venv.hpp"
#include "schema/archive/folders.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"
#include "schema/base/trace.hpp"

namespace tfget {
namespace {

Path journal_path(const Path& root) {
  return root / work_folder / "journal.json";
}
Path stage_of(const Path& root) {
  return root / work_folder / "stage";
}

/// Such a link, as an environment's lib64 is, stands for a folder that others use.
void refuse_to_replace_folder_link(const std::string& staged, const std::string& target) {
  if (const auto there = stamp_of(target); there && !there->directory && !there->regular &&
                                           is_folder(target) && stamp_of(staged).value().regular) {
    fail(ErrorKind::usage, "a file would replace {}, which is a link to a folder", target);
  }
}

/// Those of `targets` that are there and are not folders, each under one name, whatever links lead
/// to it.
Strings files_among(const std::set<std::string>& targets) {
  std::map<std::string_view, std::string> real_folders;
  std::set<Path> seen;
  Strings files;
  for (const std::string& target : targets) {
    if (const auto stamp = stamp_of(target); !stamp || stamp->directory) {
      continue;
    }
    const std::string_view folder = folder_holding(target);
    const auto [real, is_new] = real_folders.try_emplace(folder);
    if (is_new) {
      real->second = real_path(folder).string();
    }
    if (seen.insert(real->second + target.substr(folder.size())).second) {
      files.push_back(target);
    }
  }
  return files;
}

/// A folder that `to` lacks goes in whole, with one rename, unless it must inherit a group.
void merge_into(const Path& from, const Path& to) {
  const bool hands_down_group =
      stamp_of(to, Links::followed).value_or(FileStamp()).hands_down_group;
  for (const Path& entry : list_folder(from)) {
    throw_if_interrupted();
    const Path target = to / entry.filename();
    if ((hands_down_group || is_folder(target)) && stamp_of(entry).value().directory) {
      make_directories(target);
      merge_into(entry, target);
    } else {
      move_path(entry, target);
    }
  }
}
Path backup_path(const Path& root, std::size_t number) {
  return root / work_folder / "backup" / std::to_string(number);
}

void clear_work(const Path& root) {
  if (stamp_of(journal_path(root))) {
    discard(journal_path(root));
    sync_directory(root / work_folder);
  }
  for (const auto& entry : list_folder(root / work_folder)) {
    if (const std::string name = entry.filename().string();
        name != "lock" && !name.starts_with("kept-")) {
      // Nothing may stay where the next transaction would take it for its own.
      discard_in_use(entry, [&](const Path& file) {
        move_path(file, root / work_folder / ("in-use-" + random_hex(8)));
      });
    }
  }
}

/// Every file and link of an environment, apart from tfget's own and from bytecode.
std::set<std::string> contents_of(const Path& root) {
  std::set<std::string> files;
  for (const Path& file : files_under(root, [&](const Path& folder) {
         return folder == root / work_folder || folder.filename() == "__pycache__";
       })) {
    files.insert(file.lexically_relative(root));
  }
  return files;
}

std::string text_of(const Journal& journal) {
  std::string added;
  for (const Journal::Added& file : journal.added) {
    append_json_string(added += added.empty() ? "[" : ",[", file.path);
    added += fmt::format(",{},{}]", file.size, file.mtime_ns);
  }
  const Json rest = Json::object({{"format", 1},
                                  {"creating", journal.creating},
                                  {"skeleton", journal.skeleton},
                                  {"removed", journal.removed},
                                  {"made_folders", journal.made_folders}});
  return R"({"added":[)" + added + "]," + rest.dump().substr(1);
}

Journal read_journal(const Path& root) {
  const Json document = Json::parse(read_file(journal_path(root), limits::manifest),
                                    journal_path(root).string(), ErrorKind::failure);
  const JsonView json = document.view();
  json.expect_format(1);
  const auto inside = [&](const JsonView& path) {
    if (const Path whole = normal_path(root / path.str());
        whole == root || !is_within(whole, root)) {
      path.reject("is outside the environment");
    }
    return path.str();
  };
  Journal journal{.creating = json["creating"].boolean()};
  if (!json["skeleton"].is_null()) {
    journal.skeleton.emplace();
  }
  for (const auto& path : json["skeleton"].items()) {
    journal.skeleton->insert(path.str());
  }
  for (const auto& file : json["added"].items()) {
    const auto fields = file.items();
    if (fields.size() != 3) {
      file.reject("is not a path, a size and a time");
    }
    journal.added.push_back({inside(fields[0]), fields[1].size(), fields[2].integer()});
  }
  for (const auto& path : json["removed"].items()) {
    journal.removed.push_back(inside(path));
  }
  for (const auto& path : json["made_folders"].items()) {
    journal.made_folders.push_back(inside(path));
  }
  return journal;
}

/// Returns the files that someone has changed since, which stay.
Strings take_out_added(const Path& root, const Journal& journal) {
  Strings changed;
  Strings taken;
  for (const Journal::Added& file : journal.added) {
    const Path target = root / file.path;
    const Path staged = stage_of(root) / file.path;
    // A file that is still staged was never put in, however like it the one in its place is. Moving
    // the others back keeps that true if this is itself cut short.
    const auto stamp = stamp_of(staged) ? std::nullopt : stamp_of(target);
    if (stamp && !stamp->directory && stamp->size == file.size &&
        stamp->mtime_ns == file.mtime_ns) {
      make_directories(staged.parent_path().string());
      move_path(target, staged);
      taken.push_back(target.string());
    } else if (stamp) {
      changed.push_back(file.path);
    }
  }
  for (const auto& bytecode : bytecode_of(taken)) {
    discard(bytecode);
    remove_if_empty(bytecode.parent_path().filename() == "__pycache__" ? bytecode.parent_path()
                                                                       : Path());
  }
  for (const auto& folder : std::views::reverse(journal.made_folders)) {
    remove_if_empty(root / folder);
  }
  return changed;
}

/// Returns the folder that holds old files whose place has been taken, or nothing.
Path put_back_removed(const Path& root, const Journal& journal) {
  const Path aside = root / work_folder / ("kept-" + random_hex(4));
  for (std::size_t number = 0; number < journal.removed.size(); ++number) {
    if (stamp_of(backup_path(root, number))) {
      const Path target =
          (stamp_of(root / journal.removed[number]) ? aside : root) / journal.removed[number];
      make_directories(target.parent_path());
      move_path(backup_path(root, number), target);
    }
  }
  return is_folder(aside) ? aside : Path();
}

void roll_back(const Path& root, const Journal& journal, Reporter& reporter) {
  const Strings changed = take_out_added(root, journal);
  const Path aside = put_back_removed(root, journal);
  if (!changed.empty()) {
    reporter.warn(fmt::format("left {} that changed after the unfinished install, such as {}",
                              count_of(changed.size(), "file"), changed.front()));
  }
  if (!aside.empty()) {
    reporter.warn(fmt::format("the earlier versions of files that have changed since are in {}",
                              aside.string()));
  }
  // A new environment goes too, unless someone has put something in it.
  if (journal.creating &&
      (!journal.skeleton || std::ranges::includes(*journal.skeleton, contents_of(root)))) {
    for (const auto& name : venv_entries()) {
      discard(root / name);
    }
  }
  clear_work(root);
}

}  // namespace

EnvironmentLock::EnvironmentLock(Path root, Reporter& reporter) : m_root(std::move(root)) {
  for (Path folder = m_root; !stamp_of(folder); folder = folder.parent_path()) {
    if (folder == folder.parent_path()) {
      fail(ErrorKind::usage, "there is no drive or share {}", folder.string());
    }
    m_made_folders.push_back(folder);
  }
  m_lock.emplace(m_root / work_folder / "lock", [&] {
    reporter.note(fmt::format("waiting for another tfget that is using {}", m_root.string()));
  });
  if (is_file(journal_path(m_root))) {
    const Journal journal = read_journal(m_root);
    reporter.warn(fmt::format("an earlier change to {} did not finish; putting it back as it was",
                              m_root.string()));
    roll_back(m_root, journal, reporter);
    if (journal.creating && m_made_folders.empty()) {
      m_made_folders.push_back(m_root);
    }
  } else if (list_folder(m_root / work_folder).size() > 1) {
    clear_work(m_root);
  }
}

EnvironmentLock::~EnvironmentLock() {
  m_lock.reset();
  remove_if_empty(m_root / work_folder);
  for (const auto& folder : m_made_folders) {
    remove_if_empty(folder);
  }
}

bool EnvironmentLock::is_in_use(const Path& root) {
  return is_file(journal_path(root)) || is_file(root / work_folder / "lock");
}

Transaction::Transaction(const EnvironmentLock& lock, Reporter& reporter)
    : m_root(lock.root()), m_reporter(&reporter), m_stage(stage_of(m_root).string() + "/") {}

Transaction::~Transaction() {
  try {
    if (!m_committed) {
      // Whatever is in an environment that this run made came from this run.
      for (const auto& entry : m_journal.creating ? list_folder(m_root) : std::vector<Path>()) {
        if (entry.filename() != work_folder) {
          discard(entry);
        }
      }
      roll_back(m_root, m_journal, *m_reporter);
    }
  } catch (const std::exception& error) {
    m_reporter->warn(
        std::string("the change could not be undone, and the next tfget command will try again: ") +
        error.what());
  }
}

void Transaction::write_journal() const {
  write_file(journal_path(m_root), text_of(m_journal));
}

void Transaction::create_environment(const std::function<void()>& create) {
  if (list_folder(m_root).size() > 1) {
    fail(ErrorKind::failure, "cannot make an environment in {}, which is not empty",
         m_root.string());
  }
  m_journal.creating = true;
  write_journal();
  create();
  m_journal.skeleton = contents_of(m_root);
  write_journal();
}

std::string Transaction::stage(const Path& target) {
  if (!is_within(target, m_root) || target == m_root) {
    fail(ErrorKind::failure, "{} is outside {}", target.string(), m_root.string());
  }
  std::string_view inside = std::string_view(target.string()).substr(m_root.string().size());
  consume(inside, "/");
  std::string path = m_stage + std::string(inside);
  const std::string_view folder = folder_holding(inside);
  std::unique_lock lock(m_mutex);
  // On Windows it may have been staged in another case.
  if (!m_staged.emplace(inside).second || on_windows) {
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

void Transaction::prepare_journal() {
  Journal journal{.creating = m_journal.creating, .skeleton = m_journal.skeleton};
  const std::string root = (m_root / "").string();
  std::set<std::string, std::less<>> missing;
  std::set<std::string> folders;
  for (const std::string& folder : m_staged_folders) {
    add_with_those_above(folders, folder);
  }
  // In this order, a folder comes after any other that holds it.
  for (const std::string& folder : folders) {
    if (missing.contains(folder_holding(folder)) || !is_folder(root + folder)) {
      missing.insert(folder);
    }
  }
  journal.made_folders.assign(missing.begin(), missing.end());

  journal.added.reserve(m_staged.size());
  for (const std::string& path : m_staged) {
    journal.added.push_back({path});
    if (!missing.contains(folder_holding(path)) && m_removals.insert(root + path).second) {
      refuse_to_replace_folder_link(m_stage + path, root + path);
    }
  }
  parallel_for(journal.added.size(), [&](std::size_t index) {
    Journal::Added& file = journal.added[index];
    const FileStamp stamp = stamp_of(m_stage + file.path).value();
    file.size = stamp.size;
    file.mtime_ns = stamp.mtime_ns;
  });
  for (const Path target : files_among(m_removals)) {
    journal.removed.push_back(target.lexically_relative(m_root).string());
  }
  m_journal = std::move(journal);
  write_journal();
}

void Transaction::apply(const std::vector<Path>& lasting) {
  if (m_staged.empty() && m_removals.empty()) {
    return;
  }
  prepare_journal();
  trace(fmt::format("adding {} to {}, and taking out {}", count_of(m_journal.added.size(), "file"),
                    m_root.string(), m_journal.removed.size()));
  make_directories(backup_path(m_root, 0).parent_path());
  std::set<Path> vacated;
  for (std::size_t number = 0; number < m_journal.removed.size(); ++number) {
    throw_if_interrupted();
    const Path target = m_root / m_journal.removed[number];
    move_path(target, backup_path(m_root, number));
    vacated.insert(target.parent_path());
  }
  for (Path folder : vacated) {
    while (folder != m_root && std::ranges::count(lasting, folder) == 0 &&
           remove_if_empty(folder)) {
      folder = folder.parent_path();
    }
  }
  merge_into(stage_of(m_root), m_root);
}

void Transaction::commit() {
  throw_if_interrupted();
  clear_work(m_root);
  m_committed = true;
}

}  // namespace tfget
