#include "registry/net/response.hpp"

#include <algorithm>

namespace tfget::inline net {

int asked_wait(const HttpResponse& response) {
  const auto seconds = parse_uint(trim(response.header("retry-after")));
  return seconds ? static_cast<int>(std::clamp<std::uint64_t>(*seconds, 1, INT32_MAX)) : 0;
}

void reject_status(const HttpResponse& response) {
  const int status = response.status;
  const std::string message = fmt::format("the server answered HTTP {}", status);
  if (status >= 500 || status == 408 || status == 429) {
    throw TransientError(message, asked_wait(response));
  }
  if (status == 401 || status == 403) {
    throw Error(ErrorKind::unreachable, message,
                "the server needs credentials: give a registry a valid token with --token, or else "
                "put a login in the URL or in ~/.netrc")
        .with_code(refusal_code);
  }
  throw Error(ErrorKind::unreachable, message)
      .with_code(status == 404 || status == 410 ? missing_code : "");
}

std::optional<ContentRange> content_range(const HttpResponse& response) {
  const Strings parts = words(response.header("content-range"), " -/");
  if (response.status != 206 || parts.size() != 4 || !parse_uint(parts[1]) ||
      !parse_uint(parts[3])) {
    return std::nullopt;
  }
  return ContentRange{*parse_uint(parts[1]), *parse_uint(parts[3])};
}

}  // namespace tfget::inline net
