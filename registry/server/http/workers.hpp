#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace tfget::inline server {

/// Threads for work that may wait. One is started whenever none is free, so that slow work never
/// holds up other work, and ends when it has long had nothing to do.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { finish(); }

  /// `work` must not throw. False if the system gives no more threads.
  bool start(std::function<void()> work);
  /// Waits for all work and all threads.
  void finish();

 private:
  void serve();

  std::mutex m_mutex;
  std::condition_variable m_wake;
  std::condition_variable m_ended;
  std::deque<std::function<void()>> m_queue;
  std::size_t m_threads = 0;
  std::size_t m_free = 0;
  bool m_finishing = false;
};

}  // namespace tfget::inline server
