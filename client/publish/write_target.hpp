#pragma once

#include <string>

#include "client/session/session.hpp"
#include "registry/source/registry_api.hpp"

namespace tfget {

/// The registry that a command writes to: a folder, or a server with the token for it.
struct WriteTarget {
  Url url;
  std::string key;  ///< The path of the key that its source names; may be empty.

  /// The one that was named, by place or as a source. Otherwise the first configured one that is a
  /// folder or has a token; a token that could be for several servers is a usage Error.
  static WriteTarget of(const Session& session);
  /// Throws if a secret would cross a network in the clear to a host that is not trusted.
  void expect_private_route(const Session& session) const;
  /// Throws as that does. Unless the command `reads_too`, the session is left without registries,
  /// so that writing takes no root.
  RegistryApi api(Session& session, bool reads_too = false) const;
};

}  // namespace tfget
