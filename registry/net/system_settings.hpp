#pragma once

#include <openssl/types.h>

#include <vector>

#include "registry/net/proxy.hpp"
#include "schema/base/path.hpp"

// What each operating system settles about the network.

namespace tfget::inline net {

/// Where pip looks for its settings, the weakest first.
struct PipPlaces {
  std::vector<Path> machine;
  std::vector<Path> user;
  /// At the top of an environment.
  std::string filename;
  /// As PIP_CONFIG_FILE, it stands for no settings at all.
  std::string null_device;
  /// Where logins are kept, unless NETRC says otherwise.
  Path netrc;
};
PipPlaces pip_places();

/// The proxies that hold where no variable names one.
ProxyRules system_proxies();

/// Has `context` trust whom the system does, besides any that are added to it.
void trust_system_authorities(SSL_CTX* context);

}  // namespace tfget::inline net
