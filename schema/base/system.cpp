#include "schema/base/system.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "schema/base/files.hpp"
#include "schema/base/os.hpp"

namespace tfget::inline base {
namespace {

std::atomic<bool> interrupted{false};

}  // namespace

std::string environment_value(const std::string& name) {
  return environment_variable(name).value_or("");
}

int environment_seconds(const std::string& name, int fallback) {
  const std::string text = environment_value(name);
  const std::uint64_t seconds =
      text.empty() ? static_cast<std::uint64_t>(fallback) : parse_uint(trim(text)).value_or(0);
  if (seconds == 0 || seconds > INT32_MAX) {
    fail(ErrorKind::usage, "{} must be a whole number of seconds, not {}", name,
         quoted_input(text));
  }
  return static_cast<int>(seconds);
}

std::vector<Path> folders_in_list(std::string_view list) {
  const Strings folders =
      words(on_windows ? replace_all(list, "\"", "") : list, path_list_separator);
  return {folders.begin(), folders.end()};
}

std::vector<Path> search_path() {
  return folders_in_list(environment_value("PATH"));
}

std::optional<Path> find_program(std::string_view name) {
  const bool is_complete = lower(name).ends_with(program_suffix);
  if (Path(name).has_parent_path()) {
    const Path program = is_file(name) ? Path(name) : Path(name) += program_suffix;
    return is_file(program) ? std::optional(program) : std::nullopt;
  }
  for (const Path& folder : name.empty() ? std::vector<Path>() : search_path()) {
    if (Path program = (folder / name) += is_complete ? "" : program_suffix; may_run(program)) {
      return program;
    }
  }
  return std::nullopt;
}

void throw_if_interrupted() {
  if (interrupted) {
    fail(ErrorKind::interrupted, "interrupted");
  }
}

void interrupt_process() {
  interrupted = true;
}

void sleep_milliseconds(int milliseconds) {
  for (; milliseconds > 0; milliseconds -= 50) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(milliseconds, 50)));
    throw_if_interrupted();
  }
}

}  // namespace tfget::inline base
