#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "registry/server/core/service.hpp"

namespace tfget::inline server {

/// While it lives, a registry's metadata is short-lived and is renewed long before it expires, and
/// what has been superseded is removed. Any number of servers may each have one.
class Renewer {
 public:
  /// Signs at once, which also finishes a write that a crash cut short.
  explicit Renewer(Service& service);
  Renewer(const Renewer&) = delete;
  Renewer& operator=(const Renewer&) = delete;
  ~Renewer();

 private:
  void renew(Time now);
  void follow_others(Time now);
  void collect(Time now);
  void keep();

  Service* m_service;
  Time m_renewal = 0;
  Time m_renewed = 0;
  Time m_collected = 0;
  Time m_retained = 0;
  std::mutex m_mutex;
  std::condition_variable m_wake;
  bool m_stopping = false;
  std::thread m_thread;
};

}  // namespace tfget::inline server
