#include "registry/server/core/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tfget::inline server {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP tfget_{0} {1}\n# TYPE tfget_{0} {2}\n", name, help, type);
}

}  // namespace

void Metrics::count(const std::string& route, int status, std::uint64_t sent, double seconds) {
  const std::scoped_lock lock(m_mutex);
  Counts& counts = m_routes[route];
  ++counts.by_status[status];
  ++counts.by_duration.at(
      static_cast<std::size_t>(std::ranges::lower_bound(bounds, seconds) - bounds.begin()));
  counts.sent += sent;
  counts.seconds += seconds;
}

std::string Metrics::str() const {
  std::string requests = heading("http_requests_total", "counter", "Requests answered.");
  std::string bytes = heading("http_sent_bytes_total", "counter", "Bytes of bodies sent.");
  std::string times = heading("http_request_seconds", "histogram",
                              "From a request's first byte to its reply's last.");
  const std::scoped_lock lock(m_mutex);
  for (const auto& [route, counts] : m_routes) {
    const std::string label = fmt::format("route=\"{}\"", route);
    for (const auto& [status, count] : counts.by_status) {
      requests +=
          fmt::format("tfget_http_requests_total{{{},status=\"{}\"}} {}\n", label, status, count);
    }
    bytes += fmt::format("tfget_http_sent_bytes_total{{{}}} {}\n", label, counts.sent);
    std::uint64_t total = 0;
    for (std::size_t i = 0; i <= bounds.size(); ++i) {
      total += counts.by_duration.at(i);
      times += fmt::format("tfget_http_request_seconds_bucket{{{},le=\"{}\"}} {}\n", label,
                           i < bounds.size() ? fmt::format("{}", bounds.at(i)) : "+Inf", total);
    }
    times += fmt::format(
        "tfget_http_request_seconds_sum{{{0}}} {1}\ntfget_http_request_seconds_count{{{0}}} {2}\n",
        label, counts.seconds, total);
  }
  return requests + bytes + times;
}

std::string gauge(std::string_view name, std::string_view help, std::int64_t value) {
  return fmt::format("{}tfget_{} {}\n", heading(name, "gauge", help), name, value);
}

}  // namespace tfget::inline server
