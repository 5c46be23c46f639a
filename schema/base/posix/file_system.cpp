#include "schema/base/file_system.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <tuple>

#include "schema/base/posix/descriptor.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline base {

std::optional<FileStamp> stamp_of(const Path& path, Links links, std::error_code& problem) {
  struct stat status{};
  if ((links == Links::kept ? ::lstat : ::stat)(path.c_str(), &status) != 0) {
    problem = errno == ENOENT || errno == ENOTDIR ? std::error_code() : errno_code();
    return std::nullopt;
  }
  return FileStamp{.size = static_cast<std::uint64_t>(status.st_size),
                   .mtime_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
                   .changed_ns = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec,
                   .device = status.st_dev,
                   .inode = status.st_ino,
                   .names = status.st_nlink,
                   .permissions = status.st_mode & 07777U,
                   .owner = status.st_uid,
                   .group = status.st_gid,
                   .regular = S_ISREG(status.st_mode),
                   .directory = S_ISDIR(status.st_mode),
                   .link = S_ISLNK(status.st_mode),
                   .executable = (status.st_mode & S_IXUSR) != 0,
                   .hands_down_group = (status.st_mode & S_ISGID) != 0};
}

Strings names_in(const Path& folder, std::error_code& problem) {
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()));
  Strings names;
  while (listing) {
    errno = 0;
    const dirent* entry = ::readdir(listing.get());
    if (entry == nullptr) {
      break;
    }
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  problem = errno == 0 || errno == ENOENT || errno == ENOTDIR ? std::error_code() : errno_code();
  return names;
}

std::error_code try_make_folder(const Path& path) {
  return ::mkdir(path.c_str(), 0777) == 0 ? std::error_code() : errno_code();
}

std::error_code try_move(const Path& from, const Path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? std::error_code() : errno_code();
}

bool remove_if_empty(const Path& folder) {
  return ::rmdir(folder.c_str()) == 0;
}

void discard(const Path& path) noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(path.string(), ignored);
}

bool try_hard_link(const Path& from, const Path& to) {
  return ::link(from.c_str(), to.c_str()) == 0;
}

bool try_reflink(const Path& from, const Path& to, bool executable) {
  constexpr auto clone = _IOW(0x94, 9, int);  // FICLONE, which old headers lack.
  const Descriptor source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (source.value < 0) {
    return false;
  }
  const Descriptor target(
      ::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, executable ? 0777 : 0666));
  if (target.value < 0) {
    return false;
  }
  if (::ioctl(target.value, clone, source.value) == 0) {
    return true;
  }
  ::unlink(to.c_str());
  return false;
}

void make_link(const std::string& target, const Path& path) {
  if (::symlink(target.c_str(), path.c_str()) != 0) {
    fail_on_path("make the link", path, errno_code());
  }
}

std::string link_target(const Path& path) {
  std::error_code not_a_link;
  return std::filesystem::read_symlink(path.string(), not_a_link).string();
}

void keep_private(const Path& folder) {
  if (::chmod(folder.c_str(), 0700) != 0) {
    fail_on_path("set the mode of", folder, errno_code());
  }
}

void make_executable(const Path& path) {
  const unsigned mode = stamp_of(path, Links::followed).value_or(FileStamp()).permissions;
  // A file system without modes refuses this, and ignores the mode of a new file too.
  if (::chmod(path.c_str(), mode | (mode & 0444U) >> 2U) != 0 && errno != EPERM &&
      errno != EOPNOTSUPP) {
    fail_on_path("set the mode of", path, errno_code());
  }
}

void copy_attributes(const FileStamp& stamp, const Path& path) {
  if (::chown(path.c_str(), stamp.owner, stamp.group) != 0) {
    std::ignore = ::chown(path.c_str(), static_cast<uid_t>(-1), stamp.group);
  }
  const timespec time{stamp.mtime_ns / 1'000'000'000, stamp.mtime_ns % 1'000'000'000};
  if ((::chmod(path.c_str(), stamp.permissions) != 0 && errno != EPERM && errno != EOPNOTSUPP) ||
      ::utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), 0) != 0) {
    fail_on_path("set the mode and time of", path, errno_code());
  }
}

void touch(const Path& path) {
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

Path absolute_path(const Path& path) {
  return path.is_absolute() ? path : Path(std::filesystem::current_path().string()) / path;
}

std::optional<Path> resolved_path(const Path& path) {
  std::error_code problem;
  const std::string real = std::filesystem::canonical(path.string(), problem).string();
  return problem ? std::nullopt : std::optional<Path>(real);
}

void sync_directory(const Path& directory) {
  const Descriptor opened(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems cannot sync a folder, and there the rename is all that can be had.
  if (opened.value >= 0) {
    ::fsync(opened.value);
  }
}

bool is_writable(const Path& directory) {
  return ::faccessat(AT_FDCWD, directory.c_str(), W_OK, AT_EACCESS) == 0;
}

bool is_network_folder(const Path& directory) {
  // NFS, CIFS, SMB2, Lustre, GPFS, Ceph, 9P and FUSE.
  constexpr auto kinds = std::to_array<std::uint32_t>(
      {0x6969, 0xff534d42, 0xfe534d42, 0x0bd00bd0, 0x47504653, 0x00c36400, 0x01021997, 0x65735546});
  struct statfs status{};
  return ::statfs(directory.c_str(), &status) == 0 &&
         includes(kinds, static_cast<std::uint32_t>(status.f_type));
}

std::optional<std::uint64_t> free_space(const Path& directory) {
  std::error_code problem;
  const std::uint64_t bytes = std::filesystem::space(directory.string(), problem).available;
  return problem ? std::nullopt : std::optional(bytes);
}

// Any name that an archive may hold will do.
void check_file_names(const std::vector<std::string_view>& /*paths*/) {}

std::string_view remedy_for(std::error_code cause) {
  return cause.value() == ENOSPC || cause.value() == EDQUOT
             ? "the disk is full; free some space and run the command again"
             : "";
}

}  // namespace tfget::inline base
