#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "client/cache/entry.hpp"

namespace tfget::inline cache {

/// Something in the cache that is kept or dropped whole.
struct CacheItem {
  enum class Kind {
    build,       ///< An unpacked artifact.
    unfinished,  ///< A download, a draft or a lock, which is abandoned unless it is in use.
    object,      ///< A name in the pool of equal files.
    other,       ///< Readings, built wheels, their builders and the like.
  };
  Kind kind = Kind::other;
  Path path;
  /// Shared by whoever uses it. For a build, its key.
  Digest lease;
  Time used = 0;
  bool in_use = false;
  /// The inodes of its files, each once.
  std::vector<std::uint64_t> files;

  // Only for a build:
  std::string title;
  bool damaged = false;
  /// Whether an environment holds hard links to it.
  bool linked = false;
};

/// What the cache holds. A file with several names counts once.
struct CacheUsage {
  struct Stored {
    std::uint64_t size = 0;
    /// Its names outside the cache, which keep its bytes on disk whatever becomes of the cache.
    std::uint64_t links_outside = 0;
    /// The items that hold it, leaving out the pool.
    std::size_t holders = 0;
  };
  std::vector<CacheItem> items;
  std::unordered_map<std::uint64_t, Stored> files;

  std::uint64_t size() const;
  std::uint64_t size_of(const CacheItem& item) const;
  /// The part of `size` that environments hold too.
  std::uint64_t linked_size() const;
  /// How much more it would take if equal files were not shared.
  std::uint64_t saved_size() const;
};

/// Other processes may change the cache meanwhile, and what vanishes is left out.
CacheUsage survey_cache(const Path& root, CheckLevel level);

}  // namespace tfget::inline cache
