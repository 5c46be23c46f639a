#pragma once

#include <optional>
#include <vector>

#include "schema/base/file.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline env {

/// The right to change an environment. Taking it undoes whatever a killed tfget left half done.
class EnvironmentLock {
 public:
  /// Makes `root` if it is missing, and removes it again if it is then left empty.
  EnvironmentLock(Path root, Reporter& reporter);
  EnvironmentLock(const EnvironmentLock&) = delete;
  EnvironmentLock& operator=(const EnvironmentLock&) = delete;
  ~EnvironmentLock();

  const Path& root() const { return m_root; }

 private:
  Path m_root;
  std::vector<Path> m_made_folders;  ///< Innermost first.
  std::optional<FileLock> m_lock;
};

/// What a transaction that is running, or was killed, has begun in an environment.
enum class Unfinished {
  nothing,
  change,    ///< Some packages may be half there.
  creation,  ///< The environment itself is not whole yet.
};
Unfinished unfinished_in(const Path& root);
/// Whether a tfget is changing it, or was killed while it did, however little it had done.
bool is_claimed(const Path& root);

/// For a command that only reads: waits for any tfget that is changing the environment, and warns
/// of what a killed one has left. It writes nothing.
Unfinished wait_to_read(const Path& root, Reporter& reporter);

}  // namespace tfget::inline env
