#include "client/cli/terminal.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/cli/colour.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/text.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline cli {
namespace {

/// Nothing can be done about a closed standard error, and it must not stop an install.
void write(const std::string& text) {
  write_to(Stream::errors, text);
}

}  // namespace

Terminal::Terminal() : m_width(terminal_width(Stream::errors)) {}

Terminal::~Terminal() {
  trace_with({});
}

void Terminal::show_trace() {
  trace_with([this, began = std::chrono::steady_clock::now()](std::string_view message) {
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    note(fmt::format("[{:.3f}] {}", taken.count(), message));
  });
}

void Terminal::note(std::string_view message) {
  const std::scoped_lock lock(m_mutex);
  if (m_quiet) {
    return;
  }
  erase_bar();
  write(printable(without_secrets(message)) + "\n");
}

void Terminal::warn(std::string_view message) {
  const std::scoped_lock lock(m_mutex);
  if (!m_warned.emplace(message).second) {
    return;
  }
  erase_bar();
  write(line_for(Stream::errors, "warning: " + without_secrets(message)));
}

void Terminal::progress(std::string_view task, std::uint64_t done, std::uint64_t total) {
  if (m_quiet) {
    return;
  }
  const std::scoped_lock lock(m_mutex);
  const auto now = std::chrono::steady_clock::now();
  m_last_drawn = m_tasks.empty() && !m_width ? now : m_last_drawn;
  m_tasks[std::string(task)] = {done, total};
  if (now - m_last_drawn >= std::chrono::milliseconds(m_width ? 100 : 10'000)) {
    m_last_drawn = now;
    draw_bar();
  }
}

void Terminal::finished(std::string_view task) {
  const std::scoped_lock lock(m_mutex);
  m_finished_bytes += lookup(m_tasks, task).value_or(Amount{0, 0}).done;
  m_tasks.erase(std::string(task));
  if (m_tasks.empty()) {
    m_finished_bytes = 0;
    erase_bar();
  }
}

void Terminal::clear_progress() {
  const std::scoped_lock lock(m_mutex);
  erase_bar();
}

void Terminal::erase_bar() {
  if (std::exchange(m_bar_shown, false)) {
    write("\r\x1b[K");
  }
}

void Terminal::draw_bar() {
  constexpr std::uint64_t cells = 24;
  Amount all{m_finished_bytes, m_finished_bytes};
  for (const auto& [task, amount] : m_tasks) {
    all = {all.done + amount.done, all.total + std::max(amount.total, amount.done)};
  }
  const std::string filled(all.total > 0 ? all.done * cells / all.total : 0, '=');
  const std::string what = m_tasks.size() == 1 ? printable(without_secrets(m_tasks.begin()->first))
                                               : count_of(m_tasks.size(), "file");
  if (!m_width) {
    return write(fmt::format("{} of {}: {}\n", human_size(all.done), human_size(all.total), what));
  }
  const std::string line = fmt::format("[{:<{}}] {} of {}  {}", filled, cells, human_size(all.done),
                                       human_size(all.total), what);
  write("\r" + line.substr(0, static_cast<std::size_t>(std::max(*m_width - 1, 1))) + "\x1b[K");
  m_bar_shown = true;
}

}  // namespace tfget::inline cli
