#pragma once

#include <functional>
#include <string>
#include <vector>

#include "registry/server/core/description.hpp"
#include "registry/server/simple/upstream_chain.hpp"

namespace tfget::inline server {

// What becomes of an upstream's project when the team first publishes under its name. Hiding it
// takes a dependency from everyone, and offering both lets a stranger's upload replace the team's.
// So without being asked, both are offered only where they are shown to be one project.

/// One of the team's files of a project.
struct TeamFile {
  std::string filename;
  Digest sha256;
  Version version;
  /// It may take a while.
  std::function<Description()> description;
};

/// For a file on this machine, which must outlive the result.
TeamFile team_file_at(const Path& path, const Statement& statement);

/// Sets `upstream` and `family` in what a publisher asked for, and returns what to tell them. A
/// publish that would hide a project unasked is refused. `files` are all of one project.
Strings settle_upstream_use(Service& service, UpstreamChain& chain, const std::string& project,
                            const std::vector<TeamFile>& files, Overrides& overrides);

/// For the projects that were published while no upstream could be asked, or whose upstream has
/// gone. One that is not shown to be an upstream's stays the team's alone, and the log says so.
void settle_undecided(Service& service, UpstreamChain& chain, const std::function<bool()>& goes_on);

/// "`tfget registry upstream allow DIR NAME`".
std::string allow_command(const Strings& names);

}  // namespace tfget::inline server
