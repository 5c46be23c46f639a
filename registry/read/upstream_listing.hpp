#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "registry/net/network_settings.hpp"
#include "registry/read/index_page.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/trust/key.hpp"

namespace tfget::inline read {

/// By the digest of the wheel that was read.
using Readings = std::map<Digest, std::shared_ptr<const Build>>;

/// What a registry's server knows of one project on its upstream index. As text it is one line of
/// JSON, and then the page.
struct UpstreamListing {
  std::string name;
  Time expires = 0;
  std::string page;  ///< PEP 691.
  Readings readings;
  /// A further page, of the files that the registry's policy holds back; may be empty.
  std::string withheld;

  static UpstreamListing parse(std::string_view text);
  std::string str() const;

  /// A DSSE envelope.
  Json sign(const PrivateKey& key) const;
  /// An integrity Error unless `signer` signed it, for `project`, and it has not expired.
  static UpstreamListing verify(std::string_view envelope, const PublicKey& signer,
                                const std::string& project, Time now);
};

/// The files of `name` that `registry` passes on; none if it is served without its upstream, as a
/// static copy is. Over a route that is not safe, only what has a signed digest is offered.
std::vector<IndexFile> upstream_files(const RegistryReader& registry, Fetcher& fetcher,
                                      const std::string& name, Time now);

}  // namespace tfget::inline read
