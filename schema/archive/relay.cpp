#include "schema/archive/relay.hpp"

#include <algorithm>

#include "schema/base/limits.hpp"

namespace tfget::inline archive {
namespace {

constexpr std::size_t ring_size = 6;
constexpr std::size_t buffer_size = 512 * limits::kib;

}  // namespace

Relay::Relay(std::vector<ByteSink> sinks)
    : m_sinks(std::move(sinks)), m_ring(ring_size), m_taken(m_sinks.size()) {
  for (std::string& buffer : m_ring) {
    buffer.reserve(buffer_size);
  }
  try {
    for (std::size_t sink = 0; sink < m_sinks.size(); ++sink) {
      m_threads.emplace_back([this, sink] { serve(sink); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

Relay::~Relay() {
  stop();
}

void Relay::stop() {
  const std::scoped_lock lock(m_mutex);
  m_stopped = true;
  m_filled.notify_all();
}

void Relay::serve(std::size_t sink) {
  for (std::uint64_t next = 0;; ++next) {
    {
      std::unique_lock lock(m_mutex);
      m_taken[sink] = next;
      m_drained.notify_one();
      m_filled.wait(lock, [&] { return m_stopped || next < m_published; });
      if (m_stopped) {
        return;
      }
    }
    try {
      m_sinks[sink](m_ring[next % ring_size]);
    } catch (...) {
      const std::scoped_lock lock(m_mutex);
      m_failure = std::current_exception();
      m_drained.notify_one();
      return;
    }
  }
}

void Relay::publish(std::size_t lag) {
  std::unique_lock lock(m_mutex);
  ++m_published;
  m_filled.notify_all();
  m_drained.wait(lock, [&] { return m_failure || m_published - std::ranges::min(m_taken) <= lag; });
  if (m_failure) {
    std::rethrow_exception(m_failure);
  }
  m_ring[m_published % ring_size].clear();
}

void Relay::write(std::string_view bytes) {
  while (!bytes.empty()) {
    std::string& buffer = m_ring[m_published % ring_size];
    const std::string_view piece = bytes.substr(0, buffer_size - buffer.size());
    buffer += piece;
    bytes.remove_prefix(piece.size());
    if (buffer.size() == buffer_size) {
      publish(ring_size - 1);
    }
  }
}

void Relay::finish() {
  publish(0);
}

}  // namespace tfget::inline archive
