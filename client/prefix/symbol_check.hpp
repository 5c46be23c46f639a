#pragma once

#include "registry/inspect/artifact.hpp"
#include "schema/compat/judge.hpp"

namespace tfget::inline prefix {

/// Adds a finding if `build` lacks any of `symbols`, or if that cannot be told. `artifact` is its
/// file, or null where there is only the Build.
void check_symbols(const Strings& symbols, const Build& build, const Artifact* artifact,
                   Judgement& judgement);

}  // namespace tfget::inline prefix
