#include "schema/base/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>

#include "schema/base/error.hpp"
#include "schema/base/posix/descriptor.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline base {
namespace {

// Without O_NONBLOCK, opening a pipe that stands where a file should would wait for ever.
int open_file(const Path& path, int flags, unsigned permissions) {
  return ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, permissions);
}

bool names_open_file(const Path& path, int handle) {
  struct stat held{};
  struct stat named{};
  return ::fstat(handle, &held) == 0 && ::stat(path.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino && held.st_dev == named.st_dev;
}

}  // namespace

File::File(const Path& path, SystemHandle opened, std::string_view action) {
  Descriptor file(descriptor_of(opened));
  struct stat status{};
  if (file.value < 0 || ::fstat(file.value, &status) != 0) {
    fail_on_path(action, path, errno_code());
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::usage, "cannot {} {}: it is {}", action, path.string(),
         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  m_path = path;
  m_size = static_cast<std::uint64_t>(status.st_size);
  m_handle = std::exchange(file.value, -1);
}

File File::open(const Path& path) {
  return {path, open_file(path, O_RDONLY, 0), "read"};
}

File File::create(const Path& path, FileMode mode) {
  const unsigned permissions =
      mode == FileMode::secret ? 0600 : (mode == FileMode::executable ? 0777 : 0666);
  return {path, open_file(path, O_RDWR | O_CREAT | O_EXCL, permissions), "create"};
}

File File::append_to(const Path& path) {
  return {path, open_file(path, O_RDWR | O_CREAT | O_APPEND, 0666), "open"};
}

File::~File() {
  const Descriptor closing(descriptor_of(m_handle));
}

void File::read_checked(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const auto got =
        ::pread(descriptor_of(m_handle), out.data(), out.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) {
      continue;
    }
    if (got < 0) {
      fail_on_path("read", m_path, errno_code());
    }
    if (got == 0) {
      fail(ErrorKind::failure, "{} shrank while it was being read", m_path.string());
    }
    out = out.subspan(static_cast<std::size_t>(got));
    offset += static_cast<std::uint64_t>(got);
  }
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto put = ::write(descriptor_of(m_handle), bytes.data(), bytes.size());
    if (put < 0 && errno == EINTR) {
      continue;
    }
    if (put < 0) {
      fail_on_path("write", m_path, errno_code());
    }
    bytes.remove_prefix(static_cast<std::size_t>(put));
    m_size += static_cast<std::uint64_t>(put);
  }
}

void File::clear() {
  // ext4 writes a file to disk as it is closed if it was ever truncated, even when it was empty.
  const int file = descriptor_of(m_handle);
  if (::lseek(file, 0, SEEK_END) != 0 &&
      (::ftruncate(file, 0) != 0 || ::lseek(file, 0, SEEK_SET) != 0)) {
    fail_on_path("empty", m_path, errno_code());
  }
  m_size = 0;
}

void File::sync() {
  if (::fsync(descriptor_of(m_handle)) != 0 && errno != EINVAL) {
    fail_on_path("write", m_path, errno_code());
  }
}

void File::close() {
  if (::close(descriptor_of(std::exchange(m_handle, no_handle))) != 0 && errno != EINTR) {
    fail_on_path("write", m_path, errno_code());
  }
}

void read_to_end(const Path& path, const ByteSink& sink) {
  const Descriptor input(path == "-" ? ::dup(STDIN_FILENO)
                                     : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (input.value < 0) {
    fail_on_path("read", path, errno_code());
  }
  std::array<char, 65536> buffer;
  while (const auto got = ::read(input.value, buffer.data(), buffer.size())) {
    if (got > 0) {
      sink({buffer.data(), static_cast<std::size_t>(got)});
    } else if (errno == EINTR) {
      throw_if_interrupted();
    } else {
      fail_on_path("read", path, errno_code());
    }
  }
}

FileLock::Attempt FileLock::attempt() {
  Descriptor opened(::open(m_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (opened.value < 0 && errno == ENOENT) {
    return Attempt::gone;
  }
  if (opened.value < 0) {
    fail_on_path("create", m_path, errno_code());
  }
  if (::flock(opened.value, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) {
      fail_on_path("lock", m_path, errno_code());
    }
    return Attempt::held;
  }
  // The last holder unlinks the file, so a lock on a nameless one excludes nobody.
  if (!names_open_file(m_path, opened.value)) {
    return Attempt::gone;
  }
  m_handle = std::exchange(opened.value, -1);
  return Attempt::taken;
}

bool FileLock::is_held(const Path& path) {
  const Descriptor opened(open_file(path, O_RDONLY, 0));
  return opened.value >= 0 && ::flock(opened.value, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

FileLock::~FileLock() {
  ::unlink(m_path.c_str());
  ::close(descriptor_of(m_handle));
}

}  // namespace tfget::inline base
