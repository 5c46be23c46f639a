#pragma once

#include <string>

#include "registry/net/fetcher.hpp"
#include "schema/base/json.hpp"

namespace tfget::inline read {

/// Talks to a registry's server under /api/v1. Its refusals become Errors of the same kind here.
/// Nothing that it answers is signed, so no install may rest on it.
class RegistryApi {
 public:
  /// Any token is in the credentials of `registry`.
  RegistryApi(const Url& registry, Fetcher& fetcher);

  /// `path` is below /api/v1, such as "search?name=x".
  Json get(const std::string& path) const;
  /// It is sent again if no answer comes.
  Json post(const std::string& path, const Json& body) const;
  /// Sends what the server lacks of a file, going on where an earlier try or run stopped.
  void upload(const File& file, const Digest& sha256, const std::string& label,
              Reporter& reporter) const;

 private:
  Json exchange(const std::string& path, const HttpSending& sending) const;

  Url m_registry;
  Fetcher* m_fetcher;
};

}  // namespace tfget::inline read
