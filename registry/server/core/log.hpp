#pragma once

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

#include "registry/server/http/handler.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline server {

/// One JSON object a line, with no secret in it. A thread of its own writes them, so a slow reader
/// of the log holds up no request; lines that find no room are counted and dropped.
class ServerLog final : public Reporter {
 public:
  ServerLog(std::FILE* stream, bool with_requests);
  ServerLog(const ServerLog&) = delete;
  ServerLog& operator=(const ServerLog&) = delete;
  ~ServerLog() override;

  void note(std::string_view message) override {
    event("info", "note", Json::object({{"message", message}}));
  }
  void warn(std::string_view message) override {
    event("warning", "problem", Json::object({{"message", message}}));
  }
  void event(std::string_view level, std::string_view name, const Json& facts);
  void request(const HttpRequest& request, const Answer& answer, std::uint64_t sent, bool whole,
               double seconds);

 private:
  void add(std::string_view level, std::string_view name, std::string_view members);
  void write_lines();

  std::FILE* m_stream;
  bool m_with_requests;
  std::mutex m_mutex;
  std::condition_variable m_wake;
  std::string m_lines;
  std::size_t m_dropped = 0;
  bool m_closing = false;
  std::thread m_writer;
};

}  // namespace tfget::inline server
