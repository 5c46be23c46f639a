#pragma once

#include "client/sources/trees.hpp"

namespace tfget::inline mirror {

struct MirrorCheck {
  std::vector<TreeSummary> trees;
  Amount checked;            ///< The blobs that were read.
  std::size_t left_out = 0;  ///< The builds that are listed, and not meant to be there.
  Strings problems;
};

/// Reads all of a local mirror whose `trees` have been opened: each root, index, signature and
/// blob.
MirrorCheck check_mirror(const Path& folder, const Trees& trees, Fetcher& fetcher,
                         Reporter& reporter);

}  // namespace tfget::inline mirror
