#pragma once

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// The pages, and the API through which clients report results and ask for builds.
void add_web_routes(Routes& routes);

/// `root` is as ServerRequest::root gives it.
ServerResponse error_page(int status, const Error& error, const std::string& root);

}  // namespace tfget::inline server
