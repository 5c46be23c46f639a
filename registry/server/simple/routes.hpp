#pragma once

#include "registry/server/core/request.hpp"
#include "registry/server/simple/upstream_chain.hpp"

namespace tfget::inline server {

/// The Python index for pip and uv, and what it passes on from an upstream one.
void add_index_routes(Routes& routes, Service& service);

/// Refuses a build that would take an upstream's file off /simple/, where the two are offered side
/// by side and that file has been listed.
void expect_name_free(Service& service, UpstreamChain& chain, const Statement& statement,
                      const Overrides& overrides);

/// What to tell whoever has just published `build`.
Strings index_warnings(Service& service, const Build& build);

}  // namespace tfget::inline server
