#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/base/file.hpp"

namespace tfget::inline env {

/// The folder of an environment or a prefix that holds its lock and its journal.
inline constexpr std::string_view work_folder = ".tfget";

/// What a transaction is about to do, written before it is done. Paths are relative to `root`.
struct Journal {
  struct Added {
    std::string path;
    std::uint64_t size = 0;
    std::int64_t mtime_ns = 0;
  };
  struct Removed {
    std::string path;
    std::size_t number = 0;
    /// It is someone's own work, so it outlasts the transaction.
    bool is_kept = false;
  };
  /// What happens to one package, which is undone whole or not at all.
  struct Change {
    /// The key of its family. It is empty for what belongs to the environment itself.
    std::string project;
    std::vector<Added> added;
    std::vector<Removed> removed;
  };

  Path root;
  /// Names the transaction's folders. It is empty in a journal of format 1.
  std::string id;
  /// The folders that have a work folder of their own, since a file cannot be renamed into them
  /// from the root's, or would arrive with the wrong group.
  Strings areas;
  /// Whether the environment itself is new, and once it has been made, the time of that.
  bool creating = false;
  std::optional<std::int64_t> made_ns;
  std::vector<Change> changes;
  Strings made_folders;  ///< Outermost first.
  /// When it was last written, by the file system's clock.
  std::int64_t written_ns = 0;

  static Path path_in(const Path& root) { return root / work_folder / "journal.json"; }
  static Journal read(const Path& root, const Path& file);
  void write();

  /// The work folder of an area, or of the root if `area` is empty.
  Path folder_of(std::string_view area) const;
  /// Where the file for `path` waits to be put in.
  std::string staged(std::string_view path) const;
  /// Where a file goes when it is taken out.
  Path taken(const Removed& file) const;
  /// Where the file at `path` goes to be kept for good.
  Path kept(std::string_view path) const;

  /// Ends the transaction in one step, whichever way it went.
  void close() const;
  /// Removes its work folders, if it can. After `close`.
  void sweep() const;
};

/// Removes what ended transactions have left in the work folder, and nothing else that is there.
void sweep_work_folder(const Path& root);

/// The .dist-info or the like that `path` is or lies in; empty if there is none.
std::string_view record_holding(std::string_view path);

}  // namespace tfget::inline env
