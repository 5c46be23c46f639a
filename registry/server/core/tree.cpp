#include "registry/server/core/tree.hpp"

#include <algorithm>

#include "schema/base/limits.hpp"

namespace tfget::inline server {
namespace {

/// Up to this size, a file goes out in one write with its header.
constexpr std::uint64_t small_file = 16 * limits::kib;

bool is_plain_name(std::string_view name) {
  return !name.empty() && is_alnum(name[0]) && !name.starts_with("tfget-tmp-") &&
         is_made_of(name, ".-_");
}

/// Up to this size, a bucket's file is read whole, and kept for others who ask.
constexpr std::uint64_t small_object = limits::mib;
constexpr std::size_t longest_key = 400;
constexpr int object_seconds = 60;
/// A download that has begun may outlast it.
constexpr Time presigned_seconds = 900;

ServerResponse changing_file(std::string_view name, std::string bytes) {
  return ServerResponse::text(content_type_of(name), std::move(bytes))
      .set("Accept-Ranges", "bytes");
}

StreamBody stream_of(const std::shared_ptr<const PublicTree>& tree, const StoredFile& file,
                     std::uint64_t offset, std::uint64_t length) {
  return {length, [=](const ByteSink& sink) { tree->stream(file, offset, length, sink); },
          [=](std::uint64_t start, std::uint64_t size) {
            return stream_of(tree, file, offset + start, size);
          }};
}

ServerResponse redirect_to(BucketAddress bucket, const std::string& endpoint,
                           const std::string& path) {
  bucket.endpoint = endpoint.empty() ? bucket.endpoint : endpoint;
  const Url url = bucket.url().resolve(path);
  const auto signer = bucket.signer();
  return ServerResponse::redirect(
             (signer ? signer->presign(url, presigned_seconds, current_time()) : url).str(), 302)
      .set("Cache-Control", "no-store");
}

}  // namespace

std::string_view tree_part(const Strings& segments) {
  const std::size_t first =
      segments.size() > 2 && segments[0] == "more" && parse_uint(segments[1]) ? 2 : 0;
  const std::string& top = segments[first];
  if (segments.size() == first + 1) {
    return top == "root.json" || top == "mirror.json" || top == "mirrored.json" ? "/metadata/" : "";
  }
  for (const std::string_view part : {"/blobs/", "/metadata/", "/targets/"}) {
    if (top == part.substr(1, part.size() - 2)) {
      return part;
    }
  }
  return {};
}

std::optional<ServerResponse> folder_file(const Path& folder, const Strings& segments) {
  if (!std::ranges::all_of(segments, is_plain_name)) {
    return std::nullopt;
  }
  std::optional<File> file;
  try {
    file.emplace(File::open(folder / join(segments, "/")));
  } catch (const Error&) {
    if (is_file(folder / join(segments, "/"))) {
      throw HttpError(503, "the server cannot open that file now");
    }
    return std::nullopt;
  }
  const std::string& name = segments.back();
  if (!never_changes(name)) {
    return changing_file(name, file->read_start(limits::tuf_targets));
  }
  ServerResponse reply =
      ServerResponse::immutable_file(std::move(*file), content_type_of(name), name);
  if (const FileBody body = std::get<FileBody>(reply.body); body.length <= small_file) {
    reply.body = std::make_shared<const std::string>(body.file->read(0, body.length));
  }
  return reply;
}

std::optional<ServerResponse> bucket_file(const std::shared_ptr<const PublicTree>& tree,
                                          const Strings& segments,
                                          const std::optional<std::string>& redirect) {
  if (!std::ranges::all_of(segments, is_plain_name) || join(segments, "/").size() > longest_key) {
    return std::nullopt;
  }
  const std::string path = join(segments, "/");
  if (!never_changes(path)) {
    auto bytes = tree->read(path, limits::tuf_root);
    return bytes ? std::optional(changing_file(path, std::move(*bytes))) : std::nullopt;
  }
  const auto file = tree->find(path);
  if (!file) {
    return std::nullopt;
  }
  if (redirect && path.starts_with(PublicTree::blob_folder)) {
    return redirect_to(*tree->bucket(), *redirect, path);
  }
  ServerResponse reply = ServerResponse::immutable(content_type_of(path), segments.back());
  if (file->size > small_object) {
    reply.body = stream_of(tree, *file, 0, file->size);
    return reply;
  }
  auto bytes = tree->read(path, small_object);
  if (!bytes) {
    return std::nullopt;
  }
  reply.body = std::make_shared<const std::string>(std::move(*bytes));
  // A blob may be deleted at any moment, and must then be gone.
  reply.reusable_seconds = path.starts_with(PublicTree::blob_folder) ? 0 : object_seconds;
  return reply;
}

}  // namespace tfget::inline server
