#pragma once

#include "registry/choose/project_source.hpp"
#include "registry/net/network_settings.hpp"

namespace tfget::inline fetch {

/// Whether it is the full hash of a commit, which no repository can give another meaning.
bool is_commit_hash(const std::string& revision);

/// Clones `source` with its submodules into the new directory `into`, with the user's own Git, and
/// returns the commit. No credentials are left in the clone.
std::string check_out(const ProjectSource& source, const Path& into,
                      const NetworkSettings& network);

/// The origin and the commit of the clone that holds `directory`; nothing if it is in none that has
/// both.
std::optional<ProjectSource> origin_of_clone(const Path& directory);

}  // namespace tfget::inline fetch
