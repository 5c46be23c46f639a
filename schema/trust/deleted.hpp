#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/base/digest.hpp"
#include "schema/base/json.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline trust {

// The TUF target in which a registry records the builds whose bytes it has removed.

inline constexpr std::string_view deleted_target = "deleted.json";

struct Deletion {
  std::string project;
  std::string filename;
  Time time = 0;
  std::string reason;
  /// Whether a retention rule removed it. Nothing is then held against copies that are installed.
  bool is_routine = false;
  /// What it was yanked for, if it had been.
  std::optional<std::string> yanked;
  /// Its manifest and its pack, unless another build has them too.
  std::vector<Digest> blobs;

  static Deletion from_json(const JsonView& json);
  Json to_json() const;
  /// "was deleted on DATE: REASON".
  std::string text() const;
  /// Whether that file of a tree, if it is superseded, may hold the statement of a build that had
  /// to go.
  bool may_be_in_index(std::string_view path) const;
};

/// By the digest of the build.
using Deletions = std::map<Digest, Deletion>;

Deletions parse_deletions(std::string_view bytes);
std::string format_deletions(const Deletions& deletions);

}  // namespace tfget::inline trust
