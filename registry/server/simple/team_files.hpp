#pragma once

#include <map>
#include <mutex>

#include "registry/server/core/request.hpp"
#include "registry/server/core/snapshot.hpp"
#include "registry/server/http/message.hpp"
#include "registry/server/simple/offer.hpp"
#include "registry/server/simple/page.hpp"

namespace tfget::inline server {

/// Borrows `snapshot`.
BuildsOf builds_on(const RegistrySnapshot& snapshot);

/// The registry's own wheels, as an index lists and serves them. Safe from several threads.
class TeamFiles {
 public:
  /// `root` is the way from the page to the registry's root.
  PageFile describe(const RegistrySnapshot& snapshot, const Offered& offered,
                    const std::string& root);

  /// What the link files/PROJECT/SHA256/FILENAME leads to.
  static ServerResponse serve(const ServerRequest& request, const std::string& project,
                              const std::string& sha256, std::string_view filename);

 private:
  std::optional<Digest> metadata_digest(const RegistrySnapshot& snapshot,
                                        const Statement& statement);

  std::mutex m_mutex;
  /// By the digest of a manifest, which for a framework takes too long to read for each page.
  std::map<Digest, Digest> m_metadata;
};

}  // namespace tfget::inline server
