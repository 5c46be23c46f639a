#pragma once

#include <string>

#include "client/session/config.hpp"
#include "registry/read/registry_api.hpp"

namespace tfget::inline publish {

/// The registry that a command writes to: a folder, or a server with the token for it.
struct WriteTarget {
  Url url;
  std::string key;  ///< The path of the key that its source names; may be empty.

  /// The one that was named, by place or as a source. Otherwise the first configured one that is a
  /// folder or has a token; a token that could be for several servers is a usage Error.
  static WriteTarget of(const Config& config);
  /// Throws if a secret would cross a network in the clear to a host that is not trusted.
  void expect_private_route(const Config& config) const;
  /// Throws as that does.
  RegistryApi api(const Config& config, Fetcher& fetcher) const;
};

}  // namespace tfget::inline publish
