#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "client/env/environment_lock.hpp"
#include "client/env/journal.hpp"

// Changing an environment or a prefix so that a failure, a kill or another tool loses nothing.
//
// New files are staged in a work folder. `apply` writes the journal, moves the old files to a
// backup, and moves the new ones in. `commit` closes the journal, in one rename, and then deletes
// the backup. These rules hold throughout:
//
// 1. The journal names each move before it is made. While it is open, `undo` can take the change
//    back from any point: in the destructor or, after a kill, in the next EnvironmentLock.
// 2. Files are only ever renamed, never written in place. A folder that a rename from the root's
//    work folder cannot serve is an area, and has a work folder of its own.
// 3. Only what `remove` names is deleted, or a file that an equal one replaces. Anything else that
//    is in a new file's way is kept, and the user is told where.
// 4. A package's records go out first and come in last, so that no tool takes a package that is
//    half there for one that is installed.
//
// An upgrade of demo from 1 to 2 thus moves out demo-1.dist-info and then demo/, and moves in the
// new demo/ and then demo-2.dist-info.

namespace tfget::inline env {

/// A set of changes that happen together or not at all. Unless committed, it is undone.
/// A `project` is the key of the family that a file belongs to.
class Transaction {
 public:
  Transaction(const EnvironmentLock& lock, Reporter& reporter);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// Runs `create`, which makes a new environment in the root, so that it too can be undone.
  void create_environment(const std::function<void()>& create);

  /// Where to put the file that will become `target`. A later call for one target wins. Safe from
  /// several threads, for different targets.
  std::string stage(const Path& target, const std::string& project = {});

  /// Stages the file or the folder `from` for `target` with one rename. `files` are the targets of
  /// all that it holds. False, with nothing done, if that would not be the same as copying them.
  bool adopt(const Path& from, const Path& target, const Strings& files,
             const std::string& project);

  /// For a file that is as an installer wrote it.
  void remove(const Path& target, const std::string& project = {});
  /// For one that someone has changed: it leaves its place, and is kept.
  void set_aside(const Path& target, const std::string& project = {});

  /// Puts the changes in place. Folders that they leave empty are removed, apart from `lasting`.
  void apply(const std::vector<Path>& lasting);
  /// Returns where the files are that were kept.
  Strings commit();
  /// Returns false if another tool's work stopped it.
  bool roll_back();

 private:
  /// By path from the root, the project.
  using Files = std::map<std::string, std::string>;

  std::string from_root(const Path& target) const;
  const FileStamp& enter(std::string_view folder);
  void clear_way_for(const std::string& path, const std::string& project);
  void prepare_journal();
  void take_out();
  void remove_vacated() const;

  Path m_root;
  Reporter* m_reporter;
  Journal m_journal;
  std::mutex m_mutex;
  /// For each folder that was met, the stamp of the one that its files are staged under.
  std::map<std::string, FileStamp, std::less<>> m_entered;
  Files m_staged;
  std::set<std::string, std::less<>> m_staged_folders;
  Files m_removals;
  Files m_displaced;
  std::vector<Path> m_lasting;
  bool m_is_open = true;
};

}  // namespace tfget::inline env
