#pragma once

#include "schema/base/path.hpp"

// A folder that holds a private registry's builds is marked, be it the registry's own, a copy or a
// mirror, so that it is not served to all where no state folder says who may read it.

namespace tfget::inline publish {

inline constexpr const char* private_mark = ".private";

bool is_marked_private(const Path& folder);
void mark_private(const Path& folder, bool is_private = true);

}  // namespace tfget::inline publish
