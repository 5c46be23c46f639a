#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schema/base/digest.hpp"
#include "schema/base/file.hpp"
#include "schema/base/json.hpp"
#include "schema/base/limits.hpp"

// Whole-file operations that are the same on every system.

namespace tfget::inline base {

/// A file that a person wrote or saved, through unmarked_text.
std::string read_text(const Path& path);
/// A JSON file that a person wrote or saved.
Json read_json(const Path& path, std::uint64_t limit = limits::text_file);

Digest digest_of(const ByteSource& source);

/// Whether a write must survive a power cut, which costs a sync.
enum class Durability { durable, casual };

/// Replaces `path` at once or not at all, making its folder if need be.
void write_file(const Path& path, std::string_view bytes, FileMode mode = FileMode::plain,
                Durability durability = Durability::durable);

/// `to` must not exist.
void copy_contents(const Path& from, const Path& to, FileMode mode);

/// A hard link where there can be one. `to` must not exist.
void link_or_copy(const Path& from, const Path& to, FileMode mode = FileMode::plain);

/// Makes a folder and any that are missing above it, while others may do the same.
void make_directories(const Path& path);
std::error_code try_make_directories(const Path& path);
void move_path(const Path& from, const Path& to);

/// False when the path is missing or cannot be examined. The first two follow links.
bool is_file(const Path& path);
bool is_folder(const Path& path);
bool is_link(const Path& path);
std::uint64_t size_of(const Path& path);
/// The names in a folder, in no order. There are none if it is missing or is not a folder. Any
/// other failure is an Error.
Strings names_in(const Path& folder);
/// The same as paths, sorted.
std::vector<Path> list_folder(const Path& folder);
/// For a search of the machine, which passes over a folder that this user may not read.
std::vector<Path> list_readable(const Path& folder);
/// Every file and link at any depth, apart from those in folders that `skips` names.
std::vector<Path> files_under(const Path& folder,
                              const std::function<bool(const Path&)>& skips = {});

/// Removes a tree. Windows will move a DLL that is loaded but not delete it, so each file that
/// stays is given to `move_away`.
void discard_in_use(const Path& folder, const std::function<void(const Path&)>& move_away);

/// Absolute, without `.`, `..` or a trailing separator. Links are not followed.
Path normal_path(const Path& path);
/// `normal_path` with every link that exists followed.
Path real_path(const Path& path);

/// A new folder that is removed with all it holds, unless it has been moved away.
class TempDir {
 public:
  /// In the system's temporary folder, for this user alone.
  TempDir();
  explicit TempDir(const Path& parent);
  TempDir(TempDir&& other) noexcept;
  TempDir& operator=(TempDir&&) = delete;
  ~TempDir();

  const Path& path() const { return m_path; }

 private:
  Path m_path;
};

}  // namespace tfget::inline base
