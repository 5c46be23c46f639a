#pragma once

#include <optional>
#include <string>

#include "registry/net/url.hpp"

namespace tfget::inline net {

/// Which proxy to use, by the conventions that curl and pip share.
struct ProxyRules {
  std::string http;
  std::string https;
  /// Hosts, domain suffixes and IPv4 ranges, each with an optional port; `*` stands for all.
  std::string no_proxy;

  /// From http_proxy, https_proxy, all_proxy and no_proxy, in either case.
  static ProxyRules from_environment();
  std::optional<Url> proxy_for(const Url& url) const;
};

}  // namespace tfget::inline net
