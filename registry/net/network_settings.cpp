#include "registry/net/network_settings.hpp"

#include <algorithm>

namespace tfget::inline net {
namespace {

bool is_loopback(const Url& url) {
  const Strings parts = split(url.host, '.');
  const auto is_byte = [](const std::string& part) { return parse_uint(part).value_or(256) < 256; };
  return url.host == "localhost" || url.host == "::1" ||
         (parts.size() == 4 && parts.front() == "127" && std::ranges::all_of(parts, is_byte));
}

}  // namespace

bool NetworkSettings::may_send_secret(const Url& url) const {
  return url.scheme != "http" || is_named_host(trusted_hosts, url) ||
         (is_loopback(url) && !proxies.proxy_for(url));
}

bool NetworkSettings::may_read_index(const Url& url) const {
  return may_send_secret(url) ||
         (is_loopback(url) && is_loopback(proxies.proxy_for(url).value_or(url)));
}

bool is_named_host(const Strings& hosts, const Url& url) {
  return std::ranges::any_of(hosts, [&](const std::string& written) {
    const std::string host = lower(written);
    return host == url.host || host == "[" + url.host + "]" || host == url.authority(true);
  });
}

bool is_safe_route(const Url& url) {
  return url.scheme != "http" || is_loopback(url);
}

Error untrusted_host(std::string_view what, const Url& url) {
  return Error(ErrorKind::unreachable,
               fmt::format("tfget does not {} {} over plain HTTP{}, as it is not a trusted host",
                           what, url.authority(), is_loopback(url) ? " through a proxy" : ""),
               fmt::format("use https{}; or if you trust the network, add --trusted-host "
                           "{}, which `source add` and `join` remember",
                           is_loopback(url) ? " or no_proxy" : "", url.authority(true)))
      .with_code(refusal_code);
}

}  // namespace tfget::inline net
