#pragma once

#include "registry/server/api/upload_handler.hpp"
#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// The description of the API, search and resolve.
void add_query_routes(Routes& routes);
/// Uploads, publishing and yanks.
void add_publish_routes(Routes& routes, UploadHandler& handler);
/// Where twine uploads.
void add_legacy_routes(Routes& routes, UploadHandler& handler);
/// Enrolled hosts, and metadata for mirrors.
void add_fleet_routes(Routes& routes);
/// Exchanging a CI job's identity for a token.
void add_identity_routes(Routes& routes);
/// Joining, tokens and the audit log.
void add_access_routes(Routes& routes);

/// The build whose digest starts as the path says; a 404 if there is none.
CatalogBuild build_named(const ServerRequest& request, Registry& registry);

}  // namespace tfget::inline server
