#pragma once

#include "client/mirror/update.hpp"
#include "client/sources/trees.hpp"

// A mirror as one tar, whole or in parts. It holds the current moment and the mirrored builds under
// their usual paths, so that `tar x` gives a mirror too.

namespace tfget::inline mirror {

struct Exported {
  std::vector<TreeSummary> trees;
  std::vector<Path> files;
};

/// Refuses to pass on a damaged mirror. With the file of an `earlier` export, it leaves out what
/// that has carried.
Exported export_mirror(const Path& folder, const Path& file, const Path& earlier,
                       std::optional<std::uint64_t> part_size, Fetcher& fetcher,
                       Reporter& reporter);

/// Makes or updates a mirror, once all of the export has been checked. `pins` gives the roots that
/// must vouch for it; without, it must only be sound and continue what the mirror holds.
UpdateResult import_mirror(const Path& file, const Path& folder,
                           const std::optional<RegistryAddress>& pins, bool prune, Fetcher& fetcher,
                           Reporter& reporter);

}  // namespace tfget::inline mirror
