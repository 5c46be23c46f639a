#pragma once

#include "client/config/requirements_file.hpp"
#include "schema/model/marker.hpp"

namespace tfget::inline config {

/// Where to look beyond the registries. As it is made, it names no index.
struct IndexSettings {
  std::vector<IndexLocation> indexes;
  std::vector<IndexLocation> find_links;
  IndexAssignments index_for;
  /// By project: the file that a constraint names, and the digests that its requirement allows.
  std::map<std::string, IndexLocation> named_files;
  std::map<std::string, std::set<Digest>> hashes;
  FileLimits limits;
  /// The setting that turned all indexes off; empty if none did.
  std::string no_index;

  /// Lays a requirements file over the two tools' settings, and the command line over that.
  static IndexSettings combine(const IndexOptions& pip, const IndexOptions& uv,
                               const RequirementsFile& file, const IndexOptions& command,
                               const MarkerEnvironment& markers);

  bool operator==(const IndexSettings&) const = default;
};

IndexOptions index_options_of(const PipSettings& pip);
/// From the NAME=URL of --index-for.
IndexAssignments parse_assignments(const Strings& pairs);

}  // namespace tfget::inline config
