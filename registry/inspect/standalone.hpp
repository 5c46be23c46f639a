#pragma once

#include <optional>

#include "schema/base/path.hpp"
#include "schema/model/build.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline inspect {

/// The name, version and licence of a standalone CPython, whose `members` are under `folder`, all
/// in python/. Nothing for any other archive, and an Error for a Python that tfget cannot provide.
std::optional<Build> standalone_python(const Manifest& members, const Path& folder);

}  // namespace tfget::inline inspect
