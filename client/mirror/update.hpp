#pragma once

#include <optional>
#include <vector>

#include "client/mirror/tree_copy.hpp"

// The one way that a mirror changes, whether by a sync or an import.

namespace tfget::inline mirror {

/// A mirror's folder, which no other tfget changes while this lives.
class MirrorFolder {
 public:
  /// Refuses a folder that holds anything but a mirror. Nothing is written before `claim`.
  MirrorFolder(const Path& path, Reporter& reporter);

  const Path& path() const { return m_path; }
  /// Nothing while it is yet to be made.
  const std::optional<MirrorMarker>& marker() const { return m_marker; }
  /// Makes it if need be, and takes its lock.
  void claim();
  /// Takes back the making of a mirror that is still empty. False if it is not one.
  bool abandon();

 private:
  Path m_path;
  Reporter* m_reporter;
  std::optional<MirrorMarker> m_marker;
  std::optional<FileLock> m_lock;
  bool m_made_folder = false;
  bool m_made_marker = false;
};

/// What one tree is to hold.
struct TreeUpdate {
  /// Null only in a dry run, for a tree that is yet to be signed.
  const RegistryReader* source = nullptr;
  std::vector<Statement> builds;
  /// If set, the blobs wait in this folder, checked and named by digest, and are not the source's.
  Path staged;
  bool is_private = false;
};

bool wants_any(const std::vector<TreeUpdate>& trees);

struct UpdateOptions {
  bool dry_run = false;
  bool prune = false;
  bool recheck = false;
};

struct UpdateResult {
  std::vector<TreeSummary> trees;
  /// The builds that had to be copied, or would be.
  std::vector<Statement> added;
  std::uint64_t added_bytes = 0;
  Amount present;  ///< The wanted builds that were there already.
  Amount surplus;  ///< The files that are not wanted; with `prune`, they are gone.
  Amount deleted;  ///< The files of builds that their registry has deleted, which always go.
  bool is_private = false;
  /// Why the update is not all that was asked for. With any, nothing was pruned.
  std::vector<Error> refusals;
};

/// The refusal of a choice that gives no build, which is more often a mistake than a wish.
Error choice_of_nothing(std::string_view cause);

/// Copies every file before any tree's metadata names it, so that readers always find a whole
/// moment. A mirror that takes anything private becomes private, and stays so. Nothing is pruned if
/// nothing is wanted. Unless it is a dry run, the mirror must have been claimed.
UpdateResult update_mirror(const MirrorFolder& mirror, const std::vector<TreeUpdate>& trees,
                           UpdateOptions options, Fetcher& fetcher);

}  // namespace tfget::inline mirror
