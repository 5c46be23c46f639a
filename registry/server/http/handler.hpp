#pragma once

#include <optional>
#include <string>

#include "registry/server/http/message.hpp"

namespace tfget::inline server {

struct Answer {
  ServerResponse reply;
  /// For the log and the metrics: the route's pattern, and the name of the caller's token.
  std::string route;
  std::string actor;
};

/// What an HttpServer asks of the program behind it. Calls come from several threads, and none may
/// throw.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  /// The answer to a request without a body, if there is one that needs no waiting. It is called
  /// on a thread that serves many connections.
  virtual std::optional<Answer> answer_at_once(const HttpRequest& request) = 0;
  /// Called on a thread of its own.
  virtual Answer answer(const HttpRequest& request, const BodyReader& read_body) = 0;
  /// The answer to what could not be taken as a request.
  virtual Answer refuse(const HttpError& error) = 0;
  /// `sent` counts the body's bytes; `whole` says whether that was all of them.
  virtual void finished(const HttpRequest& request, const Answer& answer, std::uint64_t sent,
                        bool whole, double seconds) = 0;
};

}  // namespace tfget::inline server
