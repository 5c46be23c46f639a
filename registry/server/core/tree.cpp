#include "registry/server/core/tree.hpp"

#include <algorithm>

#include "schema/base/digest.hpp"
#include "schema/base/limits.hpp"

namespace tfget {
namespace {

/// Up to this size, a file goes out in one write with its header.
constexpr std::uint64_t small_file = 16 * limits::kib;

bool is_plain_name(std::string_view name) {
  return !name.empty() && is_alnum(name[0]) && !name.starts_with("tfget-tmp-") &&
         std::ranges::all_of(
             name, [](char c) { return is_alnum(c) || c == '.' || c == '-' || c == '_'; });
}

/// Whether the name starts with the file's digest or version.
bool never_changes(std::string_view name) {
  const std::string_view start = cut(name, ".").first;
  return start.size() == 64 || parse_uint(start);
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

std::optional<Reply> tree_file(const Path& folder, const Strings& segments) {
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
  const char* type = name.ends_with(".json") ? "application/json" : "application/octet-stream";
  if (!never_changes(name)) {
    return Reply::text(type, file->read(0, std::min(file->size(), limits::tuf_targets)))
        .set("Accept-Ranges", "bytes");
  }
  Reply reply = Reply::immutable_file(std::move(*file), type, name);
  if (const FileBody body = std::get<FileBody>(reply.body); body.length <= small_file) {
    reply.body = std::make_shared<const std::string>(body.file->read(0, body.length));
  }
  return reply;
}

}  // namespace tfget
