#pragma once

#include <optional>

#include "schema/base/file.hpp"
#include "schema/model/manifest.hpp"

// How people wrap a file to share it: in another archive, or in parts.

namespace tfget::inline inspect {

/// The one member that an archive was made to carry, if it is not itself the artifact.
std::optional<std::string> carried_member(const Manifest& members);

void join_files(const std::vector<Path>& parts, const Path& whole);

}  // namespace tfget::inline inspect
