#include "registry/server/http/workers.hpp"

#include <thread>

namespace tfget::inline server {

bool Workers::start(std::function<void()> work) {
  const std::scoped_lock lock(m_mutex);
  if (m_free <= m_queue.size()) {
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++m_threads;
    ++m_free;
  }
  m_queue.push_back(std::move(work));
  m_wake.notify_one();
  return true;
}

void Workers::serve() {
  std::unique_lock lock(m_mutex);
  while (m_wake.wait_for(lock, std::chrono::seconds(10),
                         [&] { return !m_queue.empty() || m_finishing; }),
         !m_queue.empty()) {
    auto work = std::move(m_queue.front());
    m_queue.pop_front();
    --m_free;
    lock.unlock();
    work();
    work = nullptr;
    lock.lock();
    ++m_free;
  }
  --m_free;
  --m_threads;
  m_ended.notify_all();
}

void Workers::finish() {
  std::unique_lock lock(m_mutex);
  m_finishing = true;
  m_wake.notify_all();
  m_ended.wait(lock, [&] { return m_threads == 0; });
}

}  // namespace tfget::inline server
