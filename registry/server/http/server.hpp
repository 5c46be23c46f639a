#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "registry/server/http/handler.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline server {

struct ListenOptions {
  /// "ADDRESS:PORT", "[ADDRESS]:PORT" or a port alone, which is on loopback. Port 0 takes any.
  std::string address = "127.0.0.1:8470";
  /// PEM files, or both empty for plain HTTP.
  std::string certificate;
  std::string key;
  std::size_t connections = 4096;
  int idle_seconds = 60;
  int drain_seconds = 60;
};

/// HTTP/1.1 on one event loop for each core.
class HttpServer {
 public:
  /// Listens at once, but accepts no one before `run`.
  HttpServer(const ListenOptions& options, Reporter& log);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// "http://127.0.0.1:8470".
  std::string url() const;
  std::size_t open_connections() const;

  /// Serves until SIGTERM or SIGINT. It then stops listening and lets requests finish, until
  /// `drain_seconds` have passed or the signal comes again. SIGHUP reloads the certificate.
  void run(HttpHandler& handler);

 private:
  class State;
  std::unique_ptr<State> m_state;
};

}  // namespace tfget::inline server
