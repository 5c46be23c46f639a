#pragma once

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// The Python index for pip and uv, and what it passes on from an upstream one.
void add_index_routes(Routes& routes, Service& service);

/// Refuses a build that would take an upstream's file off /simple/, where the two are offered side
/// by side and that file has been listed.
void expect_name_free(Service& service, const Statement& statement);
/// The same before a publish straight to a folder.
void expect_name_free(Registry& registry, const Statement& statement,
                      const NetworkSettings& network);

/// What to tell whoever has just published `build`. `may_hide` says that there is an upstream,
/// and that the registry held nothing of its project before.
Strings index_warnings(Service& service, const Build& build, bool may_hide);

/// The same after a first publish straight to a folder, if its server has an upstream.
Strings first_publish_warnings(Registry& registry, const std::string& project,
                               const NetworkSettings& network);

}  // namespace tfget::inline server
