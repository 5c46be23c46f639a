#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "registry/net/connection.hpp"
#include "registry/net/network_settings.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline net {

/// Requests over kept-alive connections, with redirects, proxies and credentials. Safe from several
/// threads.
class HttpClient {
 public:
  HttpClient(NetworkSettings settings, Reporter& reporter)
      : m_settings(std::move(settings)), m_reporter(&reporter) {}

  const NetworkSettings& settings() const { return m_settings; }

  /// Chooses where a response's body goes; an empty sink drops it.
  using Handler = std::function<ByteSink(const HttpResponse&)>;
  /// One try. Credentials in `url` are kept for its origin, and are sent to no other. None cross
  /// plain HTTP to a host that is not trusted.
  void send(Url url, const HttpHeaders& headers, const HttpSending& sending,
            const Handler& handler);
  void get(const Url& url, const HttpHeaders& headers, const Handler& handler) {
    send(url, headers, {}, handler);
  }
  /// Keeps the credentials in `url`, if it has any, for its origin.
  void remember_credentials(const Url& url);
  /// The same for an index, under whose address a keyring may have its login.
  void remember_index(const Url& url);
  /// The same for a registry, whose token is for its own folder alone.
  void remember_registry(const Url& folder);
  /// Whether a request for `url` has a secret, in the URL or from those that are kept.
  bool has_credentials(const Url& url);
  using Signer = std::function<void(std::string_view method, const Url&, HttpHeaders&)>;
  /// For addresses in `folder`, and for no other, `signer` takes the place of any credentials.
  void sign_for(const Url& folder, Signer signer);

 private:
  using Connection = std::unique_ptr<HttpConnection>;
  struct Login {
    std::string credentials;
    bool is_for_origin = false;
  };
  std::string credentials_for(const Url& url) const;
  /// After a 401. True if the keyring has a login for it, which is then kept.
  bool log_in(const Url& url);
  void expect_safe_request(const Url& url, const HttpSending& sending) const;
  void explain_refusal(const HttpResponse& response);
  HttpHeaders headers_for(std::string_view method, const Url& url, HttpHeaders headers);
  HttpRoute route_to(const Url& url);
  std::pair<Connection, HttpResponse> start(const Url& url, const HttpHeaders& headers,
                                            const HttpSending& sending);

  NetworkSettings m_settings;
  Reporter* m_reporter;
  std::mutex m_mutex;
  std::unique_ptr<TlsContext> m_tls;
  /// By origin, and then by the folder that they were given for.
  std::map<std::string, std::map<std::string, Login>> m_credentials;
  std::vector<Url> m_indexes;
  /// Held while the keyring is asked, which it is once for each index.
  std::mutex m_asking;
  std::map<std::string, bool> m_keyring_knows;
  std::set<std::string> m_warned;
  std::map<std::string, Signer> m_signers;
  std::multimap<std::string, Connection> m_idle;
};

}  // namespace tfget::inline net
