#include "registry/net/http.hpp"

#include <algorithm>

#include "registry/net/keyring.hpp"
#include "registry/net/secret_path.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline net {
namespace {

bool is_redirect(const HttpResponse& response) {
  const int status = response.status;
  return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
         response.headers.contains("location");
}

Url redirect_target(const HttpResponse& response, const HttpSending& sending) {
  Url next = response.url.resolve(response.header("location"));
  if (next.is_file() || (response.url.scheme == "https" && next.scheme != "https")) {
    fail(ErrorKind::unreachable, "it redirects from {} to {}, which is not safe",
         response.url.scheme, next.scheme);
  }
  // A body may hold an invitation or a private build.
  if (sending.body != nullptr && next.origin() != response.url.origin()) {
    throw Error(
        ErrorKind::unreachable,
        fmt::format(
            "it redirects to {}, and tfget does not send a request's data on to another server",
            next.origin()),
        "if the registry has moved there, give its new URL");
  }
  return next;
}

std::string folder_of(const Url& url) {
  return url.path.substr(0, url.path.rfind('/') + 1);
}

/// A server may resolve escaped dots, and so leave the folder.
bool is_in_folder(const Url& url, const std::string& folder) {
  return url.path.starts_with(folder) && !contains(percent_decode(url.path), "/../");
}

}  // namespace

void HttpClient::remember_credentials(const Url& url) {
  const std::scoped_lock lock(m_mutex);
  if (url.credentials.empty()) {
    return;
  }
  // A name alone does not take the place of the login that the keyring gave for it.
  if (Login& login = m_credentials[url.origin()][folder_of(url)];
      login.credentials.empty() || !cut(url.credentials, ":").second.empty() ||
      cut(url.credentials, ":").first != cut(login.credentials, ":").first) {
    login = {url.credentials, true};
  }
}

void HttpClient::remember_index(const Url& url) {
  remember_credentials(url);
  const std::scoped_lock lock(m_mutex);
  m_indexes.push_back(url);
}

bool HttpClient::log_in(const Url& url) {
  const std::scoped_lock asking(m_asking);
  std::unique_lock lock(m_mutex);
  const Url* index = nullptr;
  for (const Url& each : m_indexes) {
    if (each.origin() == url.origin() &&
        (index == nullptr || is_in_folder(url, each.as_folder().path))) {
      index = &each;
    }
  }
  if (index == nullptr || !m_settings.asks_keyring || !m_settings.may_send_secret(url)) {
    return false;
  }
  const Url service = *index;
  if (const auto known = lookup(m_keyring_knows, service.str())) {
    return *known;
  }
  const auto [user, password] = cut(service.credentials, ":");
  lock.unlock();
  const std::string login =
      password.empty()
          ? login_from_keyring({service.as_folder().str(), service.str(), url.authority()},
                               std::string(user))
          : "";
  lock.lock();
  if (!login.empty()) {
    m_credentials[url.origin()][folder_of(service)] = {login, true};
  }
  return m_keyring_knows[service.str()] = !login.empty();
}

void HttpClient::remember_registry(const Url& folder) {
  const std::scoped_lock lock(m_mutex);
  // One with no token is noted too, so that it gets none from a registry in a folder above it.
  Login& login = m_credentials[folder.origin()][folder_of(folder)];
  if (!folder.credentials.empty()) {
    login = {folder.credentials, !folder.credentials.starts_with("__token__:")};
  }
}

/// One server may hold several registries, each with its own token. An index keeps its files in
/// another folder than its pages, so a login for the origin does where nothing is nearer.
std::string HttpClient::credentials_for(const Url& url) const {
  std::string nearest;
  std::string for_origin;
  if (const auto known = m_credentials.find(url.origin()); known != m_credentials.end()) {
    for (const auto& [folder, login] : known->second) {
      nearest = is_in_folder(url, folder) ? login.credentials : nearest;
      for_origin = for_origin.empty() && login.is_for_origin ? login.credentials : for_origin;
    }
  }
  if (!nearest.empty() || !for_origin.empty()) {
    return nearest.empty() ? for_origin : nearest;
  }
  return lookup(m_settings.logins, url.host).value_or("");
}

bool HttpClient::has_credentials(const Url& url) {
  const std::scoped_lock lock(m_mutex);
  return has_secret(url) || !credentials_for(url).empty();
}

void HttpClient::expect_safe_request(const Url& url, const HttpSending& sending) const {
  if (sending.relies_on_route && !m_settings.may_read_index(url)) {
    throw untrusted_host("read the index at", url);
  }
  if (has_secret_path(url) && !m_settings.may_send_secret(url)) {
    throw untrusted_host("send the token in a URL to", url);
  }
}

void HttpClient::explain_refusal(const HttpResponse& response) {
  if (response.status == 401 && m_settings.on_unauthorized) {
    m_settings.on_unauthorized(response.url);
  }
  const std::scoped_lock lock(m_mutex);
  if ((response.status == 401 || response.status == 403) &&
      !credentials_for(response.url).empty() && !m_settings.may_send_secret(response.url)) {
    throw untrusted_host("send a token or a password to", response.url);
  }
}

void HttpClient::sign_for(const Url& folder, Signer signer) {
  const std::scoped_lock lock(m_mutex);
  m_signers[folder.str()] = std::move(signer);
}

HttpHeaders HttpClient::headers_for(std::string_view method, const Url& url, HttpHeaders headers) {
  remember_credentials(url);
  const std::scoped_lock lock(m_mutex);
  headers.emplace("user-agent", m_settings.user_agent);
  headers.emplace("accept-encoding", "identity");
  if (const auto signer = std::ranges::find_if(
          m_signers, [&](const auto& each) { return url.str().starts_with(each.first); });
      signer != m_signers.end()) {
    signer->second(method, url, headers);
  } else if (const std::string credentials = credentials_for(url); credentials.empty()) {
    return headers;
  } else if (m_settings.may_send_secret(url)) {
    headers["authorization"] = "Basic " + to_base64(credentials);
  } else if (m_warned.insert(url.origin()).second) {
    m_reporter->warn(fmt::format(
        "the token or password for {} is not sent over plain HTTP without --trusted-host {}",
        url.origin(), url.authority(true)));
  }
  return headers;
}

HttpRoute HttpClient::route_to(const Url& url) {
  const std::scoped_lock lock(m_mutex);
  // Made on first use: reading the system's certificates takes longer than most commands.
  if (url.scheme == "https" && !m_tls) {
    m_tls = std::make_unique<TlsContext>(m_settings.authorities, m_settings.client_certificate);
  }
  return {url, m_settings.proxies.proxy_for(url), m_tls.get(),
          !is_named_host(m_settings.trusted_hosts, url), m_settings.timeout_seconds};
}

std::pair<HttpClient::Connection, HttpResponse> HttpClient::start(const Url& url,
                                                                  const HttpHeaders& headers,
                                                                  const HttpSending& sending) {
  std::unique_lock lock(m_mutex);
  auto idle = m_idle.extract(url.origin());
  lock.unlock();
  if (idle) {
    try {
      HttpResponse response = idle.mapped()->request(url, headers, sending);
      return {std::move(idle.mapped()), std::move(response)};
    } catch (const TransientError&) {
      idle = {};  // A server may close an idle connection at any time; that is not a failed try.
    }
  }
  auto connection = std::make_unique<HttpConnection>(route_to(url));
  HttpResponse response = connection->request(url, headers, sending);
  return {std::move(connection), std::move(response)};
}

void HttpClient::send(Url url, const HttpHeaders& headers, const HttpSending& sending,
                      const Handler& handler) {
  bool may_log_in = true;
  for (int redirects = 0; redirects <= limits::redirects; ++redirects) {
    expect_safe_request(url, sending);
    auto [connection, response] = start(url, headers_for(sending.method, url, headers), sending);
    if (response.status == 401 && std::exchange(may_log_in, false) && log_in(url)) {
      url.credentials.clear();
      continue;
    }
    explain_refusal(response);
    const ByteSink sink = is_redirect(response) ? ByteSink() : handler(response);
    if (sink) {
      connection->read_body(sink);
    } else if (parse_uint(response.header("content-length")).value_or(UINT64_MAX) <=
                   limits::http_header &&
               !response.headers.contains("transfer-encoding")) {
      connection->read_body(
          [](std::string_view) {});  // A short body is cheaper to read than a new connection.
    }
    if (connection->reusable()) {
      const std::scoped_lock lock(m_mutex);
      m_idle.emplace(url.origin(), std::move(connection));
    }
    if (!is_redirect(response)) {
      return;
    }
    url = redirect_target(response, sending);
  }
  fail(ErrorKind::unreachable, "it redirects more than {} times", limits::redirects);
}

}  // namespace tfget::inline net
