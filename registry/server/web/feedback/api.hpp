#pragma once

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

ServerResponse post_report(ServerRequest& request);
ServerResponse post_request(ServerRequest& request);
ServerResponse list_requests(ServerRequest& request);

}  // namespace tfget::inline server
