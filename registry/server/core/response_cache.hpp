#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "registry/server/http/handler.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline server {

/// Replies that may be given again, for one generation of the registry.
class ResponseCache {
 public:
  std::optional<Answer> find(const HttpRequest& request, std::uint64_t generation);
  /// Does nothing unless the reply says that it can be reused.
  void keep(const HttpRequest& request, std::uint64_t generation, const Answer& answer);

 private:
  struct Entry {
    Answer answer;
    Time until = 0;
  };

  std::mutex m_mutex;
  std::unordered_map<std::string, Entry> m_entries;
  std::uint64_t m_generation = 0;
  std::uint64_t m_size = 0;
};

}  // namespace tfget::inline server
