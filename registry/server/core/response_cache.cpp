#include "registry/server/core/response_cache.hpp"

#include "schema/base/limits.hpp"

namespace tfget::inline server {
namespace {

constexpr std::uint64_t most_bytes = 16 * limits::mib;
constexpr std::uint64_t cost_of_entry = limits::kib;

/// A page may show the address by which it was asked for.
std::string key_of(const HttpRequest& request) {
  std::string key = request.path;
  key.append("?").append(request.query);
  for (const std::string_view header :
       {"accept", "host", "x-forwarded-host", "x-forwarded-prefix", "x-forwarded-proto"}) {
    key.append("\n").append(request.header(header));
  }
  return key;
}

}  // namespace

std::optional<Answer> ResponseCache::find(const HttpRequest& request, std::uint64_t generation) {
  const std::string key = key_of(request);
  const std::scoped_lock lock(m_mutex);
  const auto found = m_entries.find(key);
  if (generation != m_generation || found == m_entries.end() ||
      current_time() >= found->second.until) {
    return std::nullopt;
  }
  return found->second.answer;
}

void ResponseCache::keep(const HttpRequest& request, std::uint64_t generation,
                         const Answer& answer) {
  const ServerResponse& reply = answer.reply;
  if (reply.reusable_seconds <= 0 || !std::holds_alternative<ServerResponse::Text>(reply.body)) {
    return;
  }
  std::string key = key_of(request);
  const std::uint64_t size = *reply.length() + key.size() + cost_of_entry;
  const std::scoped_lock lock(m_mutex);
  if (size > most_bytes / 2) {
    return;
  }
  if (generation != m_generation || m_size + size > most_bytes) {
    m_entries.clear();
    m_size = 0;
    m_generation = generation;
  }
  m_size += size;
  m_entries[std::move(key)] = {{reply, answer.route}, current_time() + reply.reusable_seconds};
}

}  // namespace tfget::inline server
