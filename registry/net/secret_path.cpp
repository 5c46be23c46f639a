#include "registry/net/secret_path.hpp"

#include <algorithm>

#include "schema/base/secret.hpp"

namespace tfget::inline net {
namespace {

/// Empty if it has no /t/TOKEN.
std::string_view path_before_token(const Url& url) {
  const std::string_view token = token_in_path(url.path);
  return {url.path.data(),
          token.empty() ? 0 : static_cast<std::size_t>(token.data() - url.path.data())};
}

std::size_t common_start(std::string_view left, std::string_view right) {
  return static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
}

}  // namespace

bool has_secret_path(const Url& url) {
  return !url.is_file() && (!token_in_path(url.path).empty() || holds_token(url.path));
}

bool has_secret(const Url& url) {
  return !url.credentials.empty() || !url.query.empty() || has_secret_path(url);
}

std::optional<Url> with_secrets_of(const Url& recorded, const std::vector<Url>& configured) {
  const auto likeness = [&](const Url& url) {
    return common_start(url.recorded(), recorded.str());
  };
  const Url* nearest = nullptr;
  for (const Url& url : configured) {
    if (has_secret(url) && url.origin() == recorded.origin() &&
        recorded.path.starts_with(std::string(path_before_token(url)) + "/") &&
        (nearest == nullptr || likeness(url) > likeness(*nearest))) {
      nearest = &url;
    }
  }
  if (nearest == nullptr || has_secret(recorded)) {
    return std::nullopt;
  }
  Url url = recorded;
  url.credentials = nearest->credentials;
  url.path.insert(path_before_token(*nearest).size(), token_in_path(nearest->path));
  return url;
}

}  // namespace tfget::inline net
