#pragma once

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// The token in an Authorization header: a Bearer's, or Basic's password under any user name.
std::string token_in(std::string_view authorization);

/// What the caller may do, if `access` takes a token. A 401 or 403 if they may not pass.
std::optional<Grant> pass_gate(Service& service, AccessLevel access, const HttpRequest& request);

}  // namespace tfget::inline server
