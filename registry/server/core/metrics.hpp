#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace tfget::inline server {

/// Counts requests, for Prometheus. Labels are route patterns, so no caller can add to them.
class Metrics {
 public:
  void count(const std::string& route, int status, std::uint64_t sent, double seconds);
  /// In the text exposition format.
  std::string str() const;

 private:
  static constexpr std::array bounds{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0};
  struct Counts {
    std::map<int, std::uint64_t> by_status;
    std::array<std::uint64_t, bounds.size() + 1> by_duration{};
    std::uint64_t sent = 0;
    double seconds = 0;
  };

  mutable std::mutex m_mutex;
  std::map<std::string, Counts> m_routes;
};

/// One gauge in that format.
std::string gauge(std::string_view name, std::string_view help, std::int64_t value);

}  // namespace tfget::inline server
