#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "registry/source/connection.hpp"
#include "registry/source/proxy.hpp"

namespace tfget {

struct NetworkSettings {
  std::string user_agent = "tfget";
  Strings authorities;
  std::string client_certificate;
  /// "host" or "host:port" whose certificate is not checked.
  Strings trusted_hosts;
  ProxyRules proxies;
  /// "user:password" by host name, as .netrc gives them.
  std::map<std::string, std::string> logins;
  int timeout_seconds = 30;
  int retries = 3;
  /// Whether each retry also allows 20 seconds of waiting for a server that asks for that.
  bool waits_when_asked = true;
};

/// Requests over kept-alive connections, with redirects, proxies and credentials. Safe from several
/// threads.
class HttpClient {
 public:
  explicit HttpClient(NetworkSettings settings) : m_settings(std::move(settings)) {}

  const NetworkSettings& settings() const { return m_settings; }

  /// Chooses where a response's body goes; an empty sink drops it.
  using Handler = std::function<ByteSink(const HttpResponse&)>;
  /// One try. Credentials in `url` are kept for its origin, and are sent to no other.
  void send(Url url, const HttpHeaders& headers, const HttpSending& sending,
            const Handler& handler);
  void get(const Url& url, const HttpHeaders& headers, const Handler& handler) {
    send(url, headers, {}, handler);
  }
  /// Keeps the credentials in `url`, if it has any, for its origin.
  void remember_credentials(const Url& url);
  using Signer = std::function<void(std::string_view method, const Url&, HttpHeaders&)>;
  /// For addresses in `folder`, and for no other, `signer` takes the place of any credentials.
  void sign_for(const Url& folder, Signer signer);

 private:
  using Connection = std::unique_ptr<HttpConnection>;
  HttpHeaders headers_for(std::string_view method, const Url& url, HttpHeaders headers);
  HttpRoute route_to(const Url& url);
  std::pair<Connection, HttpResponse> start(const Url& url, const HttpHeaders& headers,
                                            const HttpSending& sending);

  NetworkSettings m_settings;
  std::mutex m_mutex;
  std::unique_ptr<TlsContext> m_tls;
  /// By origin, and then by the folder that they were given for.
  std::map<std::string, std::map<std::string, std::string>> m_credentials;
  std::map<std::string, Signer> m_signers;
  std::multimap<std::string, Connection> m_idle;
};

}  // namespace tfget
