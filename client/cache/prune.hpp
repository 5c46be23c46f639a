#pragma once

#include <optional>

#include "client/cache/usage.hpp"

namespace tfget::inline cache {

/// What to drop, besides all that is damaged or abandoned.
struct PruneRules {
  /// What was last used at this time or before.
  std::optional<Time> used_by;
  /// The least recently used, until no more than this is left.
  std::optional<std::uint64_t> most_bytes;
  /// Builds that no environment holds hard links to.
  bool unlinked = false;
};

struct Removal {
  const CacheItem* item;
  /// "damaged", "abandoned", "old", "unlinked" or "over the size".
  std::string_view reason;
};

struct PruneOutcome {
  std::vector<Removal> removed;
  /// They would have been removed, but a running tfget has them.
  std::vector<Removal> in_use;
  /// What left the cache, and the part of it that environments still hold.
  std::uint64_t bytes = 0;
  std::uint64_t linked_bytes = 0;
};

/// Pure. It leaves out the pool, whose files go with the last build that holds them.
PruneOutcome plan_pruning(const CacheUsage& usage, const PruneRules& rules);

/// Removes what `plan` names, apart from what has come into use since. It waits for nobody.
PruneOutcome prune_cache(const Path& root, const CacheUsage& usage, const PruneOutcome& plan);

}  // namespace tfget::inline cache
