#pragma once

#include <functional>
#include <memory>
#include <string>

#include "schema/base/path.hpp"

namespace tfget::inline net {

/// Answers a child process's GET requests on loopback, one at a time, for as long as it lasts.
class LocalServer {
 public:
  struct Answer {
    int status = 200;
    std::string html;
    Path file;  ///< Sent in place of `html`, if there is one.
  };
  /// Takes the path after `url()`. It runs on the server's own thread.
  using Handler = std::function<Answer(std::string_view)>;

  explicit LocalServer(Handler handler);
  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;
  ~LocalServer();

  /// Ends in a slash, and cannot be guessed.
  std::string url() const;

 private:
  class State;
  std::unique_ptr<State> m_state;
};

}  // namespace tfget::inline net
