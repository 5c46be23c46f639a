#pragma once

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// The token in an Authorization header: a Bearer's, or Basic's password under any user name.
std::string token_in(std::string_view authorization);

/// The cookie that holds the token of someone who has signed in.
inline constexpr std::string_view session_cookie = "tfget_session";

/// Empty if the request has none of that name.
std::string cookie_in(const HttpRequest& request, std::string_view name);
/// The token that a request shows, in its Authorization header or, if it changes nothing, its
/// cookie.
std::string token_of(const HttpRequest& request, AccessLevel access);

/// What the caller may do, if `access` takes a token. A 401 or 403 if they may not pass.
std::optional<Grant> pass_gate(Service& service, AccessLevel access, const HttpRequest& request);

}  // namespace tfget::inline server
