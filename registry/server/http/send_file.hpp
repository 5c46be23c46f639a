#pragma once

#include <optional>

#include "registry/server/http/message.hpp"

namespace tfget::inline server {

/// Has the system copy the start of `body` to a socket that does not block, and returns how much
/// that was: 0 if the socket is full, and nothing if it failed or the file has shrunk.
std::optional<std::size_t> send_file_part(int socket, const FileBody& body);

}  // namespace tfget::inline server
