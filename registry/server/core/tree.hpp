#pragma once

#include "registry/server/http/message.hpp"
#include "registry/store/public_tree.hpp"

// The signed static files, as any web server would serve them.

namespace tfget::inline server {

/// "/blobs/", "/metadata/" or "/targets/" if a path of these segments can only be a file of the
/// signed tree, or of a further tree in a mirror. Otherwise empty.
std::string_view tree_part(const Strings& segments);

/// The file at such a path; nothing if there is none.
std::optional<ServerResponse> folder_file(const Path& folder, const Strings& segments);

/// The same from a bucket, for which it waits. With an endpoint to `redirect` to, a blob's reader
/// is sent there with a presigned address; an empty one is the bucket's own.
std::optional<ServerResponse> bucket_file(const std::shared_ptr<const PublicTree>& tree,
                                          const Strings& segments,
                                          const std::optional<std::string>& redirect);

}  // namespace tfget::inline server
