#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "schema/base/bytes.hpp"
#include "schema/base/file_system.hpp"

// Open files. Each failure is an Error that names the action, the path and the cause.

namespace tfget::inline base {

enum class FileMode { plain, executable, secret };

/// A descriptor or a HANDLE.
using SystemHandle = std::intptr_t;
inline constexpr SystemHandle no_handle = -1;

/// An open file. Reads at offsets are safe from several threads.
class File final : public ByteSource {
 public:
  /// Opens a regular file to read.
  static File open(const Path& path);
  /// Makes a file that must not exist yet.
  static File create(const Path& path, FileMode mode = FileMode::plain);
  /// Opens or makes a file, to read it and to write at its end.
  static File append_to(const Path& path);

  File(File&& other) noexcept
      : m_path(std::move(other.m_path)),
        m_handle(std::exchange(other.m_handle, no_handle)),
        m_size(other.m_size) {}
  File& operator=(File&&) = delete;
  ~File() override;

  std::uint64_t size() const override { return m_size; }
  /// It stays this object's.
  SystemHandle handle() const { return m_handle; }
  void write(std::string_view bytes);
  void clear();
  void sync();
  /// Reports the write errors that some file systems hold back until now.
  void close();

 private:
  /// Takes the result of the call that opened it.
  File(const Path& path, SystemHandle opened, std::string_view action);
  void read_checked(std::uint64_t offset, std::span<char> out) const override;

  Path m_path;
  SystemHandle m_handle = no_handle;
  std::uint64_t m_size = 0;
};

/// Passes on the bytes of a file, a pipe or, for "-", standard input.
void read_to_end(const Path& path, const ByteSink& sink);
/// All of those. More than `limit` is an Error.
std::string read_file(const Path& path, std::uint64_t limit);

/// Nothing if there is no such file.
std::optional<FileStamp> stamp_of(const Path& path, Links links = Links::kept);

/// An exclusive lock between processes, which the system drops if its holder dies. The file exists
/// only while the lock is held or after such a death.
class FileLock {
 public:
  /// Makes the file's folder if need be. Calls `on_wait` once if another process holds the lock,
  /// and then waits for it.
  explicit FileLock(Path path, const std::function<void()>& on_wait = {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Whether a process holds the lock at `path`. It makes nothing, and needs no right to write.
  static bool is_held(const Path& path);

 private:
  /// A last holder may remove the file, and its folder too, as it is being opened.
  enum class Attempt { taken, held, gone };
  Attempt attempt();

  Path m_path;
  SystemHandle m_handle = no_handle;
};

/// Throws "cannot ACTION PATH: CAUSE".
[[noreturn]] void fail_on_path(std::string_view action, const Path& path, std::error_code cause);

}  // namespace tfget::inline base
