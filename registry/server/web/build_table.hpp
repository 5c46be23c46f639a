#pragma once

#include <set>
#include <span>
#include <string>

#include "registry/server/core/snapshot.hpp"
#include "registry/server/web/html.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline server {

/// Builds side by side: what each asks of a system, a CPU and a GPU. Neighbours of one release
/// share a heading.
Html build_table(std::span<const BuildSummary> builds, const std::string& root);

/// The GPU generations for which a build has code.
std::set<ComputeCapability> generations_of(const Build& build);
/// Each of `generations` and some later ones, marked by whether the build runs on it, and how.
Html gpu_strip(const Build& build, const std::set<ComputeCapability>& generations);

/// A machine's cells in a table with the columns of `machine_headings`.
Html machine_cells(const Host& host);
Html machine_headings();

}  // namespace tfget::inline server
