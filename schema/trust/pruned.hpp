#pragma once

#include <map>
#include <optional>
#include <string>

#include "schema/base/digest.hpp"

// The TUF target in which a mirror's administrator keeps track of the files that the mirror has
// dropped. Nobody can install them, but those who did must still hear of a yank.

namespace tfget::inline trust {

inline constexpr std::string_view pruned_target = "pruned.json";

/// A file as its index lists it. For a wheel that was built here, that is the sdist.
struct IndexEntry {
  std::string project;
  std::string filename;
  Digest sha256;
  std::optional<std::string> yanked;  ///< The reason.

  bool operator==(const IndexEntry&) const = default;
};

/// By the digest of what was mirrored.
using PrunedFiles = std::map<Digest, IndexEntry>;
PrunedFiles parse_pruned(std::string_view bytes);
std::string format_pruned(const PrunedFiles& files);

}  // namespace tfget::inline trust
