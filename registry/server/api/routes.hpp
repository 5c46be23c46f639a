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
/// Joining, tokens and the audit log.
void add_access_routes(Routes& routes);

}  // namespace tfget::inline server
