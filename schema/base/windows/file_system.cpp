#include "schema/base/file_system.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "schema/base/files.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {
namespace {

Handle open_to_examine(const Path& path, Links links, DWORD access = FILE_READ_ATTRIBUTES) {
  return open_shared(
      path, access, OPEN_EXISTING,
      FILE_FLAG_BACKUP_SEMANTICS | (links == Links::kept ? FILE_FLAG_OPEN_REPARSE_POINT : 0U));
}

/// A symbolic link or a junction, as opposed to a file that is kept in the cloud or deduplicated.
bool stands_for_another(HANDLE file) {
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return ::GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) != FALSE &&
         IsReparseTagNameSurrogate(tag.ReparseTag) != 0;
}

std::uint64_t joined(DWORD high, DWORD low) {
  return std::uint64_t{high} << 32U | low;
}

constexpr std::int64_t ticks_before_1970 = 116'444'736'000'000'000;

std::int64_t nanoseconds_of(LARGE_INTEGER ticks) {
  return std::clamp<std::int64_t>(ticks.QuadPart - ticks_before_1970, 0, INT64_MAX / 100) * 100;
}

bool may_be_in_use(int code) {
  return code == ERROR_SHARING_VIOLATION || code == ERROR_ACCESS_DENIED ||
         code == ERROR_USER_MAPPED_FILE || code == ERROR_LOCK_VIOLATION;
}

}  // namespace

std::optional<FileStamp> stamp_of(const Path& path, Links links, std::error_code& problem) {
  const Handle file = open_to_examine(path, links);
  BY_HANDLE_FILE_INFORMATION facts{};
  FILE_BASIC_INFO times{};
  if (!file || ::GetFileInformationByHandle(file.value, &facts) == FALSE ||
      ::GetFileInformationByHandleEx(file.value, FileBasicInfo, &times, sizeof times) == FALSE) {
    const std::error_code cause = last_error();
    problem = cause == std::errc::no_such_file_or_directory ? std::error_code() : cause;
    return std::nullopt;
  }
  const bool link = links == Links::kept &&
                    (facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
                    stands_for_another(file.value);
  const bool directory = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return FileStamp{
      .size = joined(facts.nFileSizeHigh, facts.nFileSizeLow),
      .mtime_ns = nanoseconds_of(times.LastWriteTime),
      .changed_ns = nanoseconds_of(times.ChangeTime),
      .device = facts.dwVolumeSerialNumber,
      .inode = joined(facts.nFileIndexHigh, facts.nFileIndexLow),
      .names = facts.nNumberOfLinks,
      .permissions = static_cast<unsigned>(facts.dwFileAttributes & FILE_ATTRIBUTE_READONLY),
      .regular = !link && !directory,
      .directory = !link && directory,
      .link = link};
}

Strings names_in(const Path& folder, std::error_code& problem) {
  Strings names;
  problem.clear();
  if (folder.empty()) {
    return names;
  }
  WIN32_FIND_DATAW entry{};
  HANDLE listing = ::FindFirstFileExW(system_path(folder / "*").c_str(), FindExInfoBasic, &entry,
                                      FindExSearchNameMatch, nullptr, 0);
  for (bool found = listing != INVALID_HANDLE_VALUE; found;
       found = ::FindNextFileW(listing, &entry) != FALSE) {
    if (std::string name = from_wide(entry.cFileName); name != "." && name != "..") {
      names.push_back(std::move(name));
    }
  }
  const DWORD ending = ::GetLastError();
  if (listing != INVALID_HANDLE_VALUE) {
    ::FindClose(listing);
  }
  if (ending != ERROR_NO_MORE_FILES && ending != ERROR_DIRECTORY &&
      last_error(ending) != std::errc::no_such_file_or_directory && !is_file(folder)) {
    problem = last_error(ending);
  }
  return names;
}

std::error_code try_make_folder(const Path& path) {
  return ::CreateDirectoryW(system_path(path).c_str(), nullptr) != FALSE ? std::error_code()
                                                                         : last_error();
}

std::error_code try_move(const Path& from, const Path& to) {
  // A virus scanner opens each new file for a moment, and no folder moves while one in it is open.
  constexpr int longest_pause = 500;
  for (int pause = 1, waited = 0;; waited += pause, pause = std::min(2 * pause, longest_pause)) {
    if (::MoveFileExW(system_path(from).c_str(), system_path(to).c_str(),
                      MOVEFILE_REPLACE_EXISTING) != FALSE) {
      return {};
    }
    if (const std::error_code cause = last_error();
        !may_be_in_use(cause.value()) ||
        waited >= (is_folder(from) && !is_folder(to) ? 30'000 : 2000)) {
      return cause;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  }
}

bool remove_if_empty(const Path& folder) {
  // Windows would also remove a junction, whatever it leads to.
  return is_folder(folder) && !is_link(folder) &&
         ::RemoveDirectoryW(system_path(folder).c_str()) != FALSE;
}

void discard(const Path& path) noexcept {
  const std::wstring name = system_path(path);
  const DWORD attributes = ::GetFileAttributesW(name.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) {
    return;
  }
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) {
    ::SetFileAttributesW(name.c_str(), FILE_ATTRIBUTE_NORMAL);
  }
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
    ::DeleteFileW(name.c_str());
    return;
  }
  std::error_code ignored;
  for (const std::string& inner : is_link(path) ? Strings() : names_in(path, ignored)) {
    discard(path / inner);
  }
  ::RemoveDirectoryW(name.c_str());
}

bool try_hard_link(const Path& from, const Path& to) {
  return ::CreateHardLinkW(system_path(to).c_str(), system_path(from).c_str(), nullptr) != FALSE;
}

bool try_reflink(const Path& /*from*/, const Path& /*to*/, bool /*executable*/) {
  return false;
}

void make_link(const std::string& /*target*/, const Path& path) {
  throw Error(ErrorKind::usage,
              fmt::format("{} would be a symbolic link, which tfget does not make on Windows",
                          path.filename().string()),
              "install a build for Linux from Linux or WSL");
}

std::string link_target(const Path& /*path*/) {
  return {};
}

void keep_private(const Path& folder) {
  const OwnerOnly rights;
  // FAT has no rights to set.
  if (::SetFileSecurityW(system_path(folder).c_str(), DACL_SECURITY_INFORMATION,
                         rights.attributes.lpSecurityDescriptor) == FALSE &&
      ::GetLastError() != ERROR_NOT_SUPPORTED) {
    fail_on_path("set the permissions of", folder, last_error());
  }
}

void make_executable(const Path& /*path*/) {}

void copy_attributes(const FileStamp& stamp, const Path& path) {
  FILE_BASIC_INFO times{};
  times.LastWriteTime.QuadPart = stamp.mtime_ns / 100 + ticks_before_1970;
  if (::SetFileInformationByHandle(open_to_examine(path, Links::kept, FILE_WRITE_ATTRIBUTES).value,
                                   FileBasicInfo, &times, sizeof times) == FALSE) {
    fail_on_path("set the time of", path, last_error());
  }
}

void touch(const Path& path) {
  FILETIME now{};
  ::GetSystemTimeAsFileTime(&now);
  ::SetFileTime(open_to_examine(path, Links::followed, FILE_WRITE_ATTRIBUTES).value, nullptr,
                nullptr, &now);
}

Path absolute_path(const Path& path) {
  if (path.is_absolute()) {
    return path;
  }
  // Only the start is Windows's to complete: it would also drop final dots and look for devices.
  const std::string& text = path.string();
  const std::size_t drive = text.size() >= 2 && text[1] == ':' ? 2 : 0;
  const bool from_root = text.starts_with('/');
  const std::wstring start = from_root ? L"\\" : to_wide(text.substr(0, drive) + ".");
  const Path base = from_wide(text_from([&](wchar_t* buffer, DWORD size) {
    return ::GetFullPathNameW(start.c_str(), size, buffer, nullptr);
  }));
  return base.string() + "/" + text.substr(drive);
}

std::optional<Path> resolved_path(const Path& path) {
  const Handle file = open_to_examine(path, Links::followed);
  if (!file) {
    return std::nullopt;
  }
  const Path real = from_wide(text_from([&](wchar_t* buffer, DWORD size) {
    return ::GetFinalPathNameByHandleW(file.value, buffer, size, FILE_NAME_NORMALIZED);
  }));
  // A RAM disk may not tell, and a mapped drive is better known by its letter than by its server.
  const bool is_mapped = real.string().starts_with("//") && !path.string().starts_with("//");
  return real.is_absolute() && !is_mapped ? real : path.lexically_normal();
}

void sync_directory(const Path& directory) {
  ::FlushFileBuffers(open_to_examine(directory, Links::followed, FILE_ADD_FILE).value);
}

bool is_writable(const Path& directory) {
  return static_cast<bool>(open_to_examine(directory, Links::followed, FILE_ADD_FILE));
}

bool is_network_folder(const Path& directory) {
  const std::string whole = real_path(directory).native();
  return whole.starts_with('\\') ||
         ::GetDriveTypeW(to_wide(whole.substr(0, 3)).c_str()) == DRIVE_REMOTE;
}

std::optional<std::uint64_t> free_space(const Path& directory) {
  ULARGE_INTEGER bytes{};
  return ::GetDiskFreeSpaceExW(system_path(directory / "").c_str(), &bytes, nullptr, nullptr) !=
                 FALSE
             ? std::optional<std::uint64_t>(bytes.QuadPart)
             : std::nullopt;
}

std::string_view remedy_for(std::error_code cause) {
  if (cause.value() == ERROR_DISK_FULL || cause.value() == ERROR_HANDLE_DISK_FULL) {
    return "the disk is full; free some space and run the command again";
  }
  return may_be_in_use(cause.value()) ? "if it is in use, as by a running Python, close that "
                                        "program and run the command again"
                                      : "";
}

}  // namespace tfget::inline base
