#pragma once

#include "registry/publish/registry.hpp"

namespace tfget::inline admin {

struct CollectOptions {
  bool dry_run = false;
  /// Also takes what a reader or an upload that is under way may still want.
  bool at_once = false;
};

struct Collected {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
};

/// Removes superseded signed files, blobs that no build names, and what crashes and abandoned
/// uploads left. No listed build loses anything, yanked or not, and no file goes that tfget
/// did not write. Safe beside writers and readers.
Collected collect_garbage(Registry& registry, const CollectOptions& options, Time now);

/// The part of that which is quick, for a server to do as it runs.
void collect_expired(Registry& registry, Time now);

}  // namespace tfget::inline admin
