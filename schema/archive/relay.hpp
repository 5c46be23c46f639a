#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "schema/base/bytes.hpp"

namespace tfget::inline archive {

/// Passes one stream to several sinks, each on a thread of its own, through a small ring of
/// buffers. The producer waits only when the slowest sink is a whole ring behind.
class Relay {
 public:
  explicit Relay(std::vector<ByteSink> sinks);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  /// Throws what a sink has thrown, as `finish` does.
  void write(std::string_view bytes);
  /// Returns when every sink has had every byte.
  void finish();

 private:
  void serve(std::size_t sink);
  /// Hands over the buffer that is being filled, and waits until at most `lag` are unread.
  void publish(std::size_t lag);
  void stop();

  std::vector<ByteSink> m_sinks;
  std::vector<std::string> m_ring;

  std::mutex m_mutex;
  std::condition_variable m_filled;
  std::condition_variable m_drained;
  /// Counts of buffers: those handed over, and those that each sink has taken.
  std::uint64_t m_published = 0;
  std::vector<std::uint64_t> m_taken;
  bool m_stopped = false;
  std::exception_ptr m_failure;

  std::vector<std::jthread> m_threads;
};

}  // namespace tfget::inline archive
