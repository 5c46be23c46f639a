#include "registry/server/http/message.hpp"

#include <algorithm>

#include "registry/net/url.hpp"

namespace tfget::inline server {

HttpError::HttpError(int status, const std::string& message, std::string hint, Strings details)
    : Error(status >= 500 ? ErrorKind::unreachable : ErrorKind::usage, message, std::move(hint),
            std::move(details)),
      m_status(status) {}

Fields parse_fields(std::string_view text) {
  const auto decoded = [](std::string_view part) {
    return percent_decode(replace_all(part, "+", " "));
  };
  Fields fields;
  for (const auto& field : words(text, "&")) {
    const auto [name, value] = cut(field, "=");
    fields[decoded(name)] = decoded(value);
  }
  return fields;
}

std::string_view HttpRequest::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? std::string_view(found->second) : std::string_view();
}

ServerResponse ServerResponse::text(std::string content_type, std::string bytes, int status) {
  return ServerResponse{.status = status,
                        .body = std::make_shared<const std::string>(std::move(bytes))}
      .set("Content-Type", std::move(content_type));
}

ServerResponse ServerResponse::json(const Json& document, int status) {
  return text("application/json", document.dump() + "\n", status);
}

ServerResponse ServerResponse::immutable(std::string content_type, std::string_view etag) {
  return {.headers = {{"Content-Type", std::move(content_type)},
                      {"ETag", fmt::format("\"{}\"", etag)},
                      {"Cache-Control", "public, max-age=31536000, immutable"},
                      {"Accept-Ranges", "bytes"}}};
}

ServerResponse ServerResponse::immutable_file(File file, std::string content_type,
                                              std::string_view etag) {
  const std::uint64_t size = file.size();
  ServerResponse reply = immutable(std::move(content_type), etag);
  reply.body = FileBody{std::make_shared<File>(std::move(file)), 0, size};
  return reply;
}

ServerResponse ServerResponse::redirect(std::string location, int status) {
  return ServerResponse{.status = status}.set("Location", std::move(location));
}

ServerResponse& ServerResponse::set(std::string_view name, std::string value) & {
  std::erase_if(headers, [&](const auto& header) { return header.first == name; });
  headers.emplace_back(name, std::move(value));
  return *this;
}

std::string_view ServerResponse::header(std::string_view name) const {
  const auto found =
      std::ranges::find_if(headers, [&](const auto& each) { return each.first == name; });
  return found != headers.end() ? std::string_view(found->second) : std::string_view();
}

std::optional<std::uint64_t> ServerResponse::length() const {
  if (const auto* bytes = std::get_if<Text>(&body)) {
    return (*bytes)->size();
  }
  if (const auto* file = std::get_if<FileBody>(&body)) {
    return file->length;
  }
  const auto* stream = std::get_if<StreamBody>(&body);
  return stream != nullptr ? stream->length : 0;
}

}  // namespace tfget::inline server
