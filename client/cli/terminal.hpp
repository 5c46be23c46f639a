#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "schema/base/reporter.hpp"

namespace tfget::inline cli {

/// Notes, warnings and one progress bar for all that is being fetched, which in a log is a plain
/// line now and then. All go to standard error.
class Terminal final : public Reporter {
 public:
  Terminal();

  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() override;

  void set_quiet(bool quiet) { m_quiet = quiet; }
  void set_plain() { m_width.reset(); }
  /// From here on the trace is shown as notes are, each line with the seconds so far.
  void show_trace();
  void note(std::string_view message) override;
  /// Each warning is shown once.
  void warn(std::string_view message) override;
  void progress(std::string_view task, std::uint64_t done, std::uint64_t total) override;
  void finished(std::string_view task) override;
  void clear_progress();

 private:
  struct Amount {
    std::uint64_t done;
    std::uint64_t total;
  };
  void erase_bar();
  void draw_bar();

  std::mutex m_mutex;
  std::optional<int> m_width;
  bool m_quiet = false;
  bool m_bar_shown = false;
  std::map<std::string, Amount, std::less<>> m_tasks;
  /// Of the tasks that ended while others went on.
  std::uint64_t m_finished_bytes = 0;
  std::set<std::string, std::less<>> m_warned;
  std::chrono::steady_clock::time_point m_last_drawn = std::chrono::steady_clock::now();
};

}  // namespace tfget::inline cli
