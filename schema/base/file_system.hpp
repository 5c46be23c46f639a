#pragma once

#include <cstdint>
#include <optional>
#include <system_error>

#include "schema/base/path.hpp"
#include "schema/base/text.hpp"

// The operations on names and folders that each system does in its own way. A failure that is not
// returned is an Error that names the action, the path and the cause.

namespace tfget::inline base {

/// What tells one state of a file from another without reading it.
struct FileStamp {
  std::uint64_t size = 0;
  std::int64_t mtime_ns = 0;
  /// When its bytes, rights or names last changed. Unlike `mtime_ns`, no program can set it back.
  std::int64_t changed_ns = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  /// How many hard links it has.
  std::uint64_t names = 0;
  /// The system's own bits.
  unsigned permissions = 0;
  unsigned owner = 0;
  unsigned group = 0;
  bool regular = false;
  bool directory = false;
  bool link = false;
  /// Nothing on a system that has no such mode.
  std::optional<bool> executable;
  /// Whether what is made in this folder takes its group.
  bool hands_down_group = false;
};

enum class Links { kept, followed };

/// Nothing if there is no such file, and otherwise `problem` says why there is no stamp.
std::optional<FileStamp> stamp_of(const Path& path, Links links, std::error_code& problem);

/// The names in a folder, in no order. There are none if it is missing or is not a folder, and
/// `problem` tells of any other failure.
Strings names_in(const Path& folder, std::error_code& problem);

/// Makes one folder.
std::error_code try_make_folder(const Path& path);
/// Replaces a file at `to`.
std::error_code try_move(const Path& from, const Path& to);
bool remove_if_empty(const Path& folder);
/// Removes a file or a tree if it can. For clean-up, where a failure must not hide another.
void discard(const Path& path) noexcept;

bool try_hard_link(const Path& from, const Path& to);
/// Makes `to` share the blocks of `from`, copy on write. False where the file system cannot.
/// `to` gets the rights of any new file, whatever those of `from` are.
bool try_reflink(const Path& from, const Path& to, bool executable);
/// Makes a symbolic link at `path`.
void make_link(const std::string& target, const Path& path);
/// As it is written in the link; empty if `path` is not one.
std::string link_target(const Path& path);

/// Lets nobody else into a folder.
void keep_private(const Path& folder);
/// Lets whoever may read a file run it, which respects the umask.
void make_executable(const Path& path);
/// Gives `path` the mode and the time in `stamp`, and its owner and group where that is allowed.
void copy_attributes(const FileStamp& stamp, const Path& path);
/// Sets a file's time to now, if it may.
void touch(const Path& path);

/// From the working folder.
Path absolute_path(const Path& path);
/// An absolute path with every link followed; nothing unless the file is there.
std::optional<Path> resolved_path(const Path& path);

/// Makes a rename or a new name in `directory` survive a power cut.
void sync_directory(const Path& directory);
/// Whether this process may make files in `directory`.
bool is_writable(const Path& directory);
/// Whether other machines may have `directory` mounted too.
bool is_network_folder(const Path& directory);
std::optional<std::uint64_t> free_space(const Path& directory);

/// Refuses an artifact's files if this system cannot keep them apart under their own names.
void check_file_names(const std::vector<std::string_view>& paths);

/// What a person can do about a failed operation; often nothing.
std::string_view remedy_for(std::error_code cause);

}  // namespace tfget::inline base
