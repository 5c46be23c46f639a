#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/base/text.hpp"
#include "schema/base/time.hpp"

// What pip's settings, uv's, a requirements file or the command line say about indexes.

namespace tfget::inline config {

struct IndexLocation {
  /// A URL or a path, as it was written. Empty for pip's own default.
  std::string text;
  /// Where it was written, such as "PIP_INDEX_URL".
  std::string setting;
  /// As in uv: a name, whether it is one page of links, and whether it serves only the projects
  /// that are assigned to it.
  std::string name;
  bool is_flat = false;
  bool is_explicit = false;

  bool operator==(const IndexLocation&) const = default;
};

/// By project, the names or the URLs of the only indexes to ask for it.
using IndexAssignments = std::map<std::string, Strings>;

struct IndexOptions {
  std::optional<IndexLocation> main;
  std::vector<IndexLocation> extra;
  std::vector<IndexLocation> find_links;
  /// The setting that turns all indexes off; empty if none does.
  std::string no_index;
  IndexAssignments index_for;
};

/// A pair of pip's options such as --only-binary and --no-binary. Each holds projects, or ":all:".
struct ProjectSwitch {
  std::set<std::string> on;
  std::set<std::string> off;

  bool is_on(const std::string& project) const {
    return on.contains(project) || (on.contains(":all:") && !off.contains(project));
  }
  bool operator==(const ProjectSwitch&) const = default;
};

/// Which of an index's files may be taken.
struct FileLimits {
  ProjectSwitch only_binary;
  ProjectSwitch only_final;
  std::optional<Time> uploaded_prior_to;
  /// Requirements that limit only what the build of an sdist installs.
  Strings build_constraints;
  /// Whether a build sees the target's packages, and the KEY=VALUE settings for its backend.
  bool builds_in_target = false;
  Strings config_settings;

  bool operator==(const FileLimits&) const = default;
};

}  // namespace tfget::inline config
