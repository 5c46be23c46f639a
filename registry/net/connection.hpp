#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "registry/net/url.hpp"
#include "schema/base/bytes.hpp"
#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline net {

/// A failure that another try may not meet: a dropped connection, a time-out, a 503.
class TransientError : public Error {
 public:
  explicit TransientError(const std::string& message, int asked_wait = 0)
      : Error(ErrorKind::unreachable, message), m_asked_wait(asked_wait) {}
  /// The seconds after which the server asked to be tried again; 0 if it did not.
  int asked_wait() const { return m_asked_wait; }

 private:
  int m_asked_wait;
};

/// Names are lower case.
using HttpHeaders = std::map<std::string, std::string>;

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;
  Url url;  ///< After redirects.

  std::string header(const std::string& name) const;
};

/// A request's method, and the part of `body` that it sends.
struct HttpSending {
  std::string method = "GET";
  const ByteSource* body = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::function<void(std::uint64_t sent)> on_progress;
  /// Whether it asks an index for something that no digest will check.
  bool relies_on_route = false;
};

/// The certificate authorities to trust: the system's, SSL_CERT_FILE's, and any more given.
class TlsContext {
 public:
  /// `authorities` are PEM files or hashed folders; `client_certificate` may be empty.
  TlsContext(const Strings& authorities, const std::string& client_certificate);
  TlsContext(const TlsContext&) = delete;
  TlsContext& operator=(const TlsContext&) = delete;
  ~TlsContext();

 private:
  friend class HttpConnection;
  struct State;
  std::unique_ptr<State> m_state;
};

struct HttpRoute {
  Url server;
  std::optional<Url> proxy;
  TlsContext* tls = nullptr;  ///< Needed for https.
  bool check_certificate = true;
  int timeout_seconds = 30;  ///< For each step, not for the whole transfer.
};

/// One HTTP/1.1 connection, used by one thread at a time.
class HttpConnection {
 public:
  explicit HttpConnection(const HttpRoute& route);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  /// Sends a request and reads the response up to its body.
  HttpResponse request(const Url& url, HttpHeaders headers, const HttpSending& sending);
  void read_body(const ByteSink& sink);
  /// Whether the last response was read to its end, and the server will take another request.
  bool reusable() const;

 private:
  class State;
  std::unique_ptr<State> m_state;
};

}  // namespace tfget::inline net
