#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/base/file.hpp"
#include "schema/base/time.hpp"
#include "schema/trust/statement.hpp"

// What a mirror's folder holds. It is one or more whole registry trees: the first at the top, and
// the rest in more/1, more/2 and so on. The two files that a mirror adds are not signed, so nothing
// that steers a choice may come from them.

namespace tfget::inline sources {

inline constexpr std::size_t most_mirror_trees = 32;
inline constexpr std::string_view marker_name = "mirror.json";
inline constexpr std::string_view inventory_name = "mirrored.json";
inline constexpr std::string_view partial_name = ".partial";
inline constexpr std::string_view blob_folder_name = "blobs/sha256";
inline constexpr std::string_view timestamp_path = "metadata/timestamp.json";

/// "" for the first tree, and then "more/1/" and so on.
std::string tree_prefix(std::size_t tree);

/// Every file that a reader needs to install a build.
std::vector<BlobId> blobs_of(const Statement& statement);

/// A path inside a mirror, taken apart.
struct MirrorPath {
  std::size_t tree = 0;

  std::optional<Digest> blob;

  /// Nothing for a path that no mirror has.
  static std::optional<MirrorPath> try_parse(std::string_view path);
};

/// Marks a folder as a mirror.
struct MirrorMarker {
  /// Names the administrator's state, wherever the disk is mounted.
  std::string id;

  /// Nothing if the folder has none.
  static std::optional<MirrorMarker> read(const Path& folder);
  static MirrorMarker parse(std::string_view text, std::string_view what);
  std::string str() const;
};

/// Which of a tree's listed builds are meant to be there.
struct Inventory {
  std::set<Digest> builds;
  /// When each superseded metadata file was first found so.
  std::map<std::string, Time> superseded;

  static Inventory parse(std::string_view text, std::string_view what);
  std::string str() const;
};

struct Amount {
  std::size_t count = 0;
  std::uint64_t bytes = 0;

  void add(std::uint64_t size) {
    ++count;
    bytes += size;
  }
};

/// What is said of a tree after any command.
struct TreeSummary {
  /// Nothing in a dry run, for a tree that is yet to be signed.
  std::optional<Digest> root;
  std::optional<Time> expires;
  std::size_t builds = 0;
};

}  // namespace tfget::inline sources
