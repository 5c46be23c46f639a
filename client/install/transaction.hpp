#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/base/file.hpp"
#include "schema/base/reporter.hpp"

namespace tfget {

/// The right to change an environment. Taking it undoes whatever a killed tfget left half done.
class EnvironmentLock {
 public:
  /// Makes `root` if it is missing, and removes it again if it is then left empty.
  EnvironmentLock(Path root, Reporter& reporter);
  EnvironmentLock(const EnvironmentLock&) = delete;
  EnvironmentLock& operator=(const EnvironmentLock&) = delete;
  ~EnvironmentLock();

  const Path& root() const { return m_root; }

  /// Whether another tfget is changing the environment, or was killed while it did.
  static bool is_in_use(const Path& root);

 private:
  Path m_root;
  std::vector<Path> m_made_folders;  ///< Innermost first.
  std::optional<FileLock> m_lock;
};

/// What a transaction is about to do, written before it is done. Paths are relative to the
/// environment; an added file waits at its path under stage/, and file N of `removed` is kept in
/// backup/N.
struct Journal {
  struct Added {
    std::string path;
    std::uint64_t size = 0;
    std::int64_t mtime_ns = 0;
  };

  /// Whether the environment itself is new, and once it has been made, the files that it came with.
  bool creating = false;
  std::optional<std::set<std::string>> skeleton;
  std::vector<Added> added;
  std::vector<std::string> removed;
  std::vector<std::string> made_folders;  ///< Outermost first.
};

/// A set of changes to an environment that happen together or not at all. Files are only ever
/// renamed, never written in place. Unless committed, it is undone by its destructor or, after a
/// kill, by the next EnvironmentLock.
class Transaction {
 public:
  Transaction(const EnvironmentLock& lock, Reporter& reporter);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// Runs `create`, which makes a new environment in the empty root, so that it too can be undone.
  void create_environment(const std::function<void()>& create);

  /// Where to put the file that will become `target`. A later call for one target wins. Safe from
  /// several threads, for different targets.
  std::string stage(const Path& target);

  void remove(const Path& target) { m_removals.insert(target.string()); }

  /// Puts the changes in place. Folders that they leave empty are removed, apart from `lasting`.
  void apply(const std::vector<Path>& lasting);
  void commit();

 private:
  void write_journal() const;
  void prepare_journal();

  Path m_root;
  Reporter* m_reporter;
  Journal m_journal;
  std::string m_stage;
  std::mutex m_mutex;
  /// From the root.
  std::set<std::string> m_staged;
  std::set<std::string, std::less<>> m_staged_folders;
  std::set<std::string> m_removals;
  bool m_committed = false;
};

}  // namespace tfget
