#pragma once

#include <semaphore>

#include "registry/server/core/log.hpp"
#include "registry/server/core/metrics.hpp"
#include "registry/server/core/request.hpp"
#include "registry/server/core/response_cache.hpp"
#include "registry/server/http/handler.hpp"

namespace tfget::inline server {

/// Finds a request's route, and does what all routes have in common: the gate, errors, cache
/// headers, conditions, ranges, the log and the metrics.
class Router final : public HttpHandler {
 public:
  using ErrorPage =
      std::function<ServerResponse(int status, const Error&, const std::string& root)>;
  Router(Service& service, Routes routes, ErrorPage error_page, ServerLog& log, Metrics& metrics);

  std::optional<Answer> answer_at_once(const HttpRequest& request) override;
  Answer answer(const HttpRequest& request, const BodyReader& read_body) override;
  Answer refuse(const HttpError& error) override;
  void finished(const HttpRequest& request, const Answer& answer, std::uint64_t sent, bool whole,
                double seconds) override;

 private:
  struct Match {
    const Route* route = nullptr;
    Strings parameters;
    Strings other_methods;  ///< Those that the path takes.
  };
  Strings segments_of(const HttpRequest& request) const;
  Match match(std::string_view method, const Strings& segments) const;
  void answer_unmatched(const HttpRequest& request, const Strings& segments, const Match& found,
                        Answer& answer);
  void answer_route(const HttpRequest& request, const Strings& segments, const Match& found,
                    const BodyReader& read_body, Answer& answer);
  /// Nothing if the storage is down, which a route that needs it will say.
  std::optional<std::uint64_t> generation() const;
  ServerResponse error_reply(const Error& error, ErrorFormat error_format,
                             const Strings& segments) const;
  void add_cache_headers(ServerResponse& reply) const;
  /// Whether it is a browser's, which can be sent to the registry's issuer.
  bool can_sign_in(const HttpRequest& request) const;

  Service* m_service;
  Routes m_routes;
  std::vector<Strings> m_patterns;
  std::string m_prefix;
  ErrorPage m_error_page;
  ServerLog* m_log;
  Metrics* m_metrics;
  ResponseCache m_cache;
  /// A bucket's small files that never change, and so have one generation.
  ResponseCache m_objects;
  /// Pages and searches are built in memory, so only some are built at once.
  std::counting_semaphore<> m_building{8};
};

}  // namespace tfget::inline server
