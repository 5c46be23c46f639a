#pragma once

#include <memory>

#include "registry/server/http/message.hpp"

namespace tfget::inline server {

/// Reads one HTTP/1 request from bytes as they come. What is malformed or past a limit is an
/// HttpError.
class RequestParser {
 public:
  /// Fills in `request`, which must outlive the parser.
  explicit RequestParser(HttpRequest& request);
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;
  ~RequestParser();

  /// Each returns how many bytes it took. The rest must be given again, with what follows it.
  std::size_t read_head(std::string_view bytes);
  std::size_t read_body(std::string_view bytes, const ByteSink& sink);

  bool has_head() const;
  bool is_done() const;
  /// Whether the peer will send another request.
  bool keeps_alive() const;
  /// Whether it speaks HTTP/1.0, which has no chunks.
  bool is_old() const;

 private:
  class State;
  std::unique_ptr<State> m_state;
};

}  // namespace tfget::inline server
