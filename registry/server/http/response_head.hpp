#pragma once

#include <string>

#include "registry/server/http/message.hpp"

namespace tfget::inline server {

/// The status line and the header, up to and with the blank line. A body of unknown length is sent
/// in chunks if the connection is kept, and otherwise ends with it.
std::string reply_head(const ServerResponse& reply, bool keep_alive, bool chunked);

/// Turns a 200 into the 304, 412, 206 or 416 that the request's conditions and range call for.
/// Ranges are served where the reply advertises them.
void apply_conditions(const HttpRequest& request, ServerResponse& reply);

}  // namespace tfget::inline server
