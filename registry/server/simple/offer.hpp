#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "registry/choose/candidate.hpp"
#include "registry/server/simple/profile.hpp"
#include "registry/server/simple/upstream_order.hpp"

// Which of a registry's builds pip and uv are shown. They go by a wheel's name alone, so the choice
// is made by what is listed. Pure.

namespace tfget::inline server {

/// A project's builds, oldest first.
using BuildsOf = std::function<std::vector<CandidatePtr>(const std::string& project)>;

struct Offered {
  CandidatePtr build;
  /// What it is listed as. If that is another project of its family, a stand-in is listed.
  std::string filename;
  std::optional<std::string> yanked;
};

struct Offer {
  std::vector<Offered> files;  ///< No two have one name.
  Strings left_out;            ///< Each wheel that is not listed, and why.
};

/// Why a wheel may fail on a machine that accepts its tag; empty if nothing is known against it.
std::string why_unsafe(const Build& build, const BuildsOf& builds_of);

/// For a client of which nothing is known. A file that it lists stays listed under its name until
/// it is yanked, so that pins by hash hold.
Offer safe_offer(const std::string& project, const BuildsOf& builds_of);

/// For these machines: of each version, and for each Python, only the build that tfget would take.
Offer host_offer(const std::string& project, const Profile& profile, const BuildsOf& builds_of);

/// Whether one of the team's files keeps an upstream file off the page. At a host's address pip
/// must not prefer the upstream's for its tag.
bool displaces(const Offered& own, const std::string& filename, const std::string& project,
               bool for_host);

/// Whether an upstream's file is known not to run on these machines, whatever their Python.
bool is_hopeless(const std::string& project, const IndexFile& file, const Profile& profile);
/// pip would take the flavour whose label sorts last. So of each release, and for each Python, this
/// leaves only the flavour that suits these machines best, and marks it if that leaves a GPU idle.
void keep_best_flavours(std::vector<UpstreamFile>& files, const Profile& profile);
/// The registry's source archives of `project`, of which no two have one name.
std::vector<Offered> sdists_of(const std::string& project, const BuildsOf& builds_of);

/// Whether a Python that can take one of the tags can take the other.
bool share_a_python(const Tag& one, const Tag& other);

/// `build` without the needs that its dependencies in the registry meet.
Build with_dependencies(const Build& build, const BuildsOf& builds_of);
/// Its file name, as any installer reads it.
WheelName wheel_name_of(const Candidate& wheel);
/// A line of Offer::left_out.
std::string left_out_line(const Candidate& wheel, std::string_view why);

}  // namespace tfget::inline server
