#include "registry/server/http/response_head.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <boost/beast/http/status.hpp>

#include "schema/base/time.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t longest_reason = 1000;

void append_safely(std::string& head, std::string_view text) {
  const std::size_t start = head.size();
  head += text;
  std::replace_if(
      head.begin() + static_cast<std::ptrdiff_t>(start), head.end(),
      [](char c) { return c < ' ' || c > '~'; }, '?');
}

const std::string& date_header() {
  thread_local Time shown = 0;
  thread_local std::string header;
  if (const Time now = current_time(); now != shown) {
    shown = now;
    header = fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n",
                         fmt::gmtime(static_cast<std::time_t>(now)));
  }
  return header;
}

bool names_tag(std::string_view list, std::string_view etag, bool weakly) {
  return std::ranges::any_of(words(list, ", "), [&](std::string_view tag) {
    if (weakly) {
      consume(tag, "W/");
    }
    return tag == "*" || tag == etag;
  });
}

struct Range {
  std::uint64_t start = 0;
  std::uint64_t length = 0;  ///< 0 if it lies past the end.
};

/// Nothing for a header that is malformed or names several ranges, which a server may ignore.
std::optional<Range> parse_range(std::string_view header, std::uint64_t size) {
  if (!consume(header, "bytes=") || !contains(header, "-")) {
    return std::nullopt;
  }
  const auto [first_text, last_text] = cut(trim(header), "-");
  const auto number = [](std::string_view text) -> std::optional<std::uint64_t> {
    const bool digits = !text.empty() && std::ranges::all_of(text, is_digit);
    return digits ? std::optional(parse_uint(text).value_or(UINT64_MAX)) : std::nullopt;
  };
  const auto first = number(first_text);
  const auto last = last_text.empty() ? UINT64_MAX : number(last_text);
  if (first_text.empty() && !last_text.empty() && last) {
    return Range{size - std::min(*last, size), std::min(*last, size)};
  }
  if (!first || !last || *last < *first) {
    return std::nullopt;
  }
  return *first >= size ? Range() : Range{*first, std::min(*last, size - 1) - *first + 1};
}

void apply_range(const Range& range, ServerResponse& reply) {
  const std::uint64_t size = reply.length().value();
  if (range.length == 0) {
    reply = ServerResponse{.status = 416}.set("Content-Range", fmt::format("bytes */{}", size));
    return;
  }
  reply.status = 206;
  reply.set("Content-Range",
            fmt::format("bytes {}-{}/{}", range.start, range.start + range.length - 1, size));
  if (auto* file = std::get_if<FileBody>(&reply.body)) {
    file->offset += range.start;
    file->length = range.length;
  } else if (const auto* stream = std::get_if<StreamBody>(&reply.body)) {
    reply.body = stream->part(range.start, range.length);
  } else {
    reply.body = std::make_shared<const std::string>(*std::get<ServerResponse::Text>(reply.body),
                                                     range.start, range.length);
  }
}

}  // namespace

std::string reply_head(const ServerResponse& reply, bool keep_alive, bool chunked) {
  namespace http = boost::beast::http;
  std::string head;
  head.reserve(512);
  head.append("HTTP/1.1 ").append(std::to_string(reply.status)).append(" ");
  append_safely(
      head, reply.reason.empty()
                ? std::string_view(http::obsolete_reason(static_cast<http::status>(reply.status)))
                : std::string_view(reply.reason).substr(0, longest_reason));
  head.append("\r\n").append(date_header()).append("X-Content-Type-Options: nosniff\r\n");
  for (const auto& [name, value] : reply.headers) {
    head.append(name).append(": ");
    append_safely(head, value);
    head.append("\r\n");
  }
  if (chunked) {
    head.append("Transfer-Encoding: chunked\r\n");
  } else if (const auto length = reply.length();
             length && reply.status != 304 && reply.status != 204) {
    head.append("Content-Length: ").append(std::to_string(*length)).append("\r\n");
  }
  return head.append(keep_alive ? "\r\n" : "Connection: close\r\n\r\n");
}

void apply_conditions(const HttpRequest& request, ServerResponse& reply) {
  const std::string_view etag = reply.header("ETag");
  if (reply.status != 200 || etag.empty()) {
    return;
  }
  if (const auto wanted = request.header("if-match");
      !wanted.empty() && !names_tag(wanted, etag, false)) {
    reply = {.status = 412};
    return;
  }
  if (names_tag(request.header("if-none-match"), etag, true)) {
    reply.status = 304;
    reply.body = {};
    return;
  }
  const auto* stream = std::get_if<StreamBody>(&reply.body);
  const std::string_view unchanged = request.header("if-range");
  if (request.method == "GET" && reply.header("Accept-Ranges") == "bytes" &&
      (stream == nullptr || stream->part) && (unchanged.empty() || unchanged == etag)) {
    if (const auto range = parse_range(request.header("range"), reply.length().value())) {
      apply_range(*range, reply);
    }
  }
}

}  // namespace tfget::inline server
