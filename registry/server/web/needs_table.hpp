#pragma once

#include "registry/server/web/html.hpp"
#include "schema/model/build.hpp"

namespace tfget::inline server {

/// Each need of a build beside the evidence for it. No evidence is left out: what belongs to no
/// need, such as a waiver, comes last.
Html needs_table(const Build& build);

}  // namespace tfget::inline server
