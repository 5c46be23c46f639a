#include "registry/source/http.hpp"

#include <algorithm>

#include "registry/source/secret_path.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/limits.hpp"

namespace tfget {
namespace {

bool is_redirect(const HttpResponse& response) {
  const int status = response.status;
  return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
         response.headers.contains("location");
}

Url redirect_target(const HttpResponse& response) {
  Url next = response.url.resolve(response.header("location"));
  if (next.is_file() || (response.url.scheme == "https" && next.scheme != "https")) {
    fail(ErrorKind::unreachable, "it redirects from {} to {}, which is not safe",
         response.url.scheme, next.scheme);
  }
  return next;
}

/// One server may hold several registries, each with its own token. An index keeps its files in
/// another folder than its pages, so any credentials for the origin do where none are nearer.
const std::string& nearest_credentials(const std::map<std::string, std::string>& by_folder,
                                       const std::string& path) {
  const std::string* nearest = &by_folder.begin()->second;
  for (const auto& [folder, credentials] : by_folder) {
    nearest = path.starts_with(folder) ? &credentials : nearest;
  }
  return *nearest;
}

}  // namespace

void HttpClient::remember_credentials(const Url& url) {
  const std::scoped_lock lock(m_mutex);
  if (!url.credentials.empty()) {
    m_credentials[url.origin()][url.path.substr(0, url.path.rfind('/') + 1)] = url.credentials;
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
  } else if (const auto given = m_credentials.find(url.origin()); given != m_credentials.end()) {
    headers["authorization"] = "Basic " + to_base64(nearest_credentials(given->second, url.path));
  } else if (const auto login = m_settings.logins.find(url.host);
             login != m_settings.logins.end()) {
    headers["authorization"] = "Basic " + to_base64(login->second);
  }
  return headers;
}

HttpRoute HttpClient::route_to(const Url& url) {
  const std::scoped_lock lock(m_mutex);
  // Made on first use: reading the system's certificates takes longer than most commands.
  if (url.scheme == "https" && !m_tls) {
    m_tls = std::make_unique<TlsContext>(m_settings.authorities, m_settings.client_certificate);
  }
  const bool trusted = std::ranges::any_of(m_settings.trusted_hosts, [&](const std::string& host) {
    return host == url.host || host == url.authority(true);
  });
  return {url, m_settings.proxies.proxy_for(url), m_tls.get(), !trusted,
          m_settings.timeout_seconds};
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
  for (int redirects = 0; redirects <= limits::redirects; ++redirects) {
    url = as_requested(std::move(url));
    auto [connection, response] = start(url, headers_for(sending.method, url, headers), sending);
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
    url = redirect_target(response);
  }
  fail(ErrorKind::unreachable, "it redirects more than {} times", limits::redirects);
}

}  // namespace tfget
