#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "registry/server/http/message.hpp"

namespace tfget::inline server {

/// The bytes to and from one peer, with or without TLS. It belongs to one event loop: all but
/// `post` are called there, and so are the callbacks. One operation runs at a time.
class Channel {
 public:
  enum class Result { done, timed_out, lost };
  using Done = std::function<void(Result, std::size_t moved)>;
  using Clock = std::chrono::steady_clock;

  virtual ~Channel() = default;

  /// Takes at least one byte, or gives up at `deadline`.
  virtual void receive(std::span<char> into, Clock::time_point deadline, Done done) = 0;
  /// These send some of what is given, at least one byte, or give up at `deadline`.
  virtual void send(std::string_view first, std::string_view second, Clock::time_point deadline,
                    Done done) = 0;
  virtual void send_file(const FileBody& body, Clock::time_point deadline, Done done) = 0;
  /// Tells the peer that no more will be sent.
  virtual void finish_sending() = 0;
  /// Any operation, now or later, is lost.
  virtual void close() = 0;

  /// Runs `work` on the loop. Safe from any thread.
  virtual void post(std::function<void()> work) = 0;

  virtual std::string peer() const = 0;
  virtual bool is_secure() const = 0;
};

}  // namespace tfget::inline server
