#include "registry/server/core/log.hpp"

#include <utility>

#include "schema/base/limits.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t most_waiting = 4 * limits::mib;
constexpr std::size_t longest_value = 512;

void append_member(std::string& line, std::string_view name, std::string_view value) {
  line.append(",\"").append(name).append("\":");
  append_json_string(line, printable(value.substr(0, longest_value)));
}

const std::string& time_now() {
  thread_local Time shown = 0;
  thread_local std::string text;
  if (const Time now = current_time(); now != shown) {
    shown = now;
    text = format_time(now);
  }
  return text;
}

}  // namespace

ServerLog::ServerLog(std::FILE* stream, bool with_requests)
    : m_stream(stream), m_with_requests(with_requests), m_writer([this] { write_lines(); }) {}

ServerLog::~ServerLog() {
  {
    const std::scoped_lock lock(m_mutex);
    m_closing = true;
  }
  m_wake.notify_one();
  m_writer.join();
}

void ServerLog::event(std::string_view level, std::string_view name, const Json& facts) {
  std::string members;
  for (const auto& [key, value] : facts.view().members()) {
    members +=
        fmt::format(",\"{}\":{}", key,
                    (value.is_string() ? Json(printable(value.str())) : value.copy()).dump());
  }
  add(level, name, members);
  m_wake.notify_one();
}

void ServerLog::request(const HttpRequest& request, const Answer& answer, std::uint64_t sent,
                        bool whole, double seconds) {
  if (!m_with_requests) {
    return;
  }
  std::string members;
  members.reserve(384);
  append_member(members, "peer", request.peer);
  append_member(members, "method", request.method);
  append_member(members, "path", request.path);  // Never the query, where people put secrets.
  if (const auto client = request.header("x-forwarded-for"); !client.empty()) {
    append_member(members, "forwarded_for", client);
  }
  if (!answer.actor.empty()) {
    append_member(members, "token_name", answer.actor);
  }
  members +=
      fmt::format(R"(,"status":{},"bytes":{},"microseconds":{}{})", answer.reply.status, sent,
                  static_cast<std::int64_t>(seconds * 1e6), whole ? "" : R"(,"cut":true)");
  add("info", "request", members);
}

void ServerLog::add(std::string_view level, std::string_view name, std::string_view members) {
  const std::scoped_lock lock(m_mutex);
  if (m_lines.size() > most_waiting) {
    ++m_dropped;
    return;
  }
  m_lines.append(R"({"time":")")
      .append(time_now())
      .append(R"(","level":")")
      .append(level)
      .append(R"(","event":")")
      .append(name)
      .append("\"")
      .append(members)
      .append("}\n");
}

void ServerLog::write_lines() {
  std::string lines;
  for (bool closing = false; !closing; lines.clear()) {
    std::unique_lock lock(m_mutex);
    if (!m_closing) {
      m_wake.wait_for(lock, std::chrono::milliseconds(50));
    }
    closing = m_closing;
    lines.swap(m_lines);
    const std::size_t dropped = std::exchange(m_dropped, 0);
    lock.unlock();
    if (dropped > 0) {
      warn(fmt::format("the log was not read fast enough, and lost {}", count_of(dropped, "line")));
    }
    const std::string clean = without_secrets(lines);
    std::fwrite(clean.data(), 1, clean.size(), m_stream);
    std::fflush(m_stream);
  }
}

}  // namespace tfget::inline server
