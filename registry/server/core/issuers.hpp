#pragma once

#include <map>
#include <mutex>
#include <string>

#include "registry/net/fetcher.hpp"
#include "schema/trust/jwt.hpp"

namespace tfget::inline server {

/// The OpenID Connect issuers that a server has been told of, with their keys. Safe from several
/// threads. One that cannot be asked is a 502.
class Issuers {
 public:
  Issuers(NetworkSettings network, Reporter& log);

  /// An address from its discovery document, such as "token_endpoint".
  Url endpoint(const std::string& issuer, std::string_view name);
  /// A 403 unless `issuer` signed the token and it is in force. Returns when it expires.
  Time check(const IdentityToken& token, const std::string& issuer, Time now);
  /// Posts a form to its token endpoint, and gives the identity token in the answer.
  IdentityToken redeem(const std::string& issuer, const std::string& form,
                       const std::string& client_id, const std::string& client_secret);

 private:
  struct Known {
    Json discovery;
    Json keys;
    Time fetched = 0;
  };

  /// Fetched again if it is older than `age`.
  Known known(const std::string& issuer, Time age);
  Json fetch_json(const Url& url);

  Reporter* m_log;
  Fetcher m_fetcher;
  std::mutex m_mutex;
  std::map<std::string, Known> m_known;
};

}  // namespace tfget::inline server
