#include "client/env/environment_lock.hpp"

#include "client/env/undo.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline env {
namespace {

Path lock_file_of(const Path& root) {
  return root / work_folder / "lock";
}

void note_wait(const Path& root, Reporter& reporter) {
  reporter.note(fmt::format("waiting for another tfget that is using {}", root.string()));
}

Unfinished progress_of(const Journal& journal) {
  if (journal.creating && !journal.made_ns) {
    return Unfinished::creation;
  }
  return journal.creating || !journal.changes.empty() ? Unfinished::change : Unfinished::nothing;
}

}  // namespace

EnvironmentLock::EnvironmentLock(Path root, Reporter& reporter) : m_root(std::move(root)) {
  for (Path folder = m_root; !stamp_of(folder); folder = folder.parent_path()) {
    if (folder == folder.parent_path()) {
      fail(ErrorKind::usage, "there is no drive or share {}", folder.string());
    }
    m_made_folders.push_back(folder);
  }
  // A lock's file is removed with it, and tfget's is always empty.
  if (std::error_code held;
      stamp_of(lock_file_of(m_root), Links::kept, held).value_or(FileStamp()).size > 0) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not tfget's lock file", lock_file_of(m_root).string()),
                "move it away");
  }
  m_lock.emplace(lock_file_of(m_root), [&] { note_wait(m_root, reporter); });
  if (is_file(Journal::path_in(m_root))) {
    const Journal journal = Journal::read(m_root, Journal::path_in(m_root));
    if (progress_of(journal) != Unfinished::nothing) {
      reporter.warn(
          fmt::format("an earlier change to {} did not finish; undoing it", m_root.string()));
    }
    undo(journal, UndoneBy::a_later_run, reporter);
  }
  sweep_work_folder(m_root);
}

EnvironmentLock::~EnvironmentLock() {
  m_lock.reset();
  remove_if_empty(m_root / work_folder);
  for (const auto& folder : m_made_folders) {
    remove_if_empty(folder);
  }
}

Unfinished unfinished_in(const Path& root) {
  const Path file = Journal::path_in(root);
  try {
    return is_file(file) ? progress_of(Journal::read(root, file)) : Unfinished::nothing;
  } catch (const Error&) {
    if (is_file(file)) {
      throw;
    }
    return Unfinished::nothing;  // It finished just now.
  }
}

bool is_claimed(const Path& root) {
  return is_file(lock_file_of(root)) || is_file(Journal::path_in(root));
}

Unfinished wait_to_read(const Path& root, Reporter& reporter) {
  if (FileLock::is_held(lock_file_of(root))) {
    note_wait(root, reporter);
  }
  while (FileLock::is_held(lock_file_of(root))) {
    sleep_milliseconds(20);
  }
  const Unfinished unfinished = unfinished_in(root);
  if (unfinished != Unfinished::nothing) {
    reporter.warn(
        fmt::format("a change to {} did not finish; the next install, uninstall or `verify "
                    "--repair` there undoes it",
                    root.string()));
  }
  return unfinished;
}

}  // namespace tfget::inline env
