#pragma once

#include "registry/server/http/message.hpp"

// The signed static files, as any web server would serve them.

namespace tfget {

/// "/blobs/", "/metadata/" or "/targets/" if a path of these segments can only be a file of the
/// signed tree, or of a further tree in a mirror. Otherwise empty.
std::string_view tree_part(const Strings& segments);

/// The file at such a path; nothing if there is none.
std::optional<Reply> tree_file(const Path& folder, const Strings& segments);

}  // namespace tfget
