#pragma once

#include "client/config/index_options.hpp"
#include "schema/base/path.hpp"
#include "schema/model/marker.hpp"

namespace tfget::inline config {

/// The indexes that `uv pip install` would use in `directory`: from its variables, and then from
/// the project's, the user's and the system's files. With no `markers`, each of a project's
/// `tool.uv.sources` applies.
IndexOptions uv_index_options(const Path& directory, const MarkerEnvironment& markers);

/// Adds the indexes to which these projects, and those that they name, pin a dependency. What
/// `options` already assigns stands.
void add_pins_of(std::vector<Path> projects, const MarkerEnvironment& markers,
                 IndexOptions& options);

}  // namespace tfget::inline config
