#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "registry/server/core/service.hpp"

namespace tfget::inline server {

/// Work that may take longer than a proxy would wait for an answer. It runs on one server, and
/// with a shared catalogue any of them can then give its result. Safe from several threads.
class Jobs {
 public:
  using Work = std::function<Json()>;
  explicit Jobs(Service& service) : m_service(&service) {}

  /// What `work` returns or throws. Nothing if that is not known within some seconds: it goes on,
  /// and a call with the same `name` waits for more of it. If its server dies, that starts it anew.
  std::optional<Json> result_of(const std::string& name, const Work& work);

 private:
  /// Nothing if it must wait, or runs on another server.
  std::optional<std::shared_future<void>> start(const std::string& name, const Work& work,
                                                bool shared);
  void run(const std::string& name, const Work& work, bool shared);
  /// A verdict is given once.
  std::optional<Json> take_verdict(const std::string& name, bool shared);

  Service* m_service;
  std::mutex m_mutex;
  std::map<std::string, std::pair<Time, Json>> m_verdicts;
  // Last, so that they end before what they use.
  std::map<std::string, std::shared_future<void>> m_running;
};

}  // namespace tfget::inline server
