#include "schema/base/process.hpp"

#include <algorithm>
#include <chrono>

#include "schema/base/child.hpp"
#include "schema/base/error.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/system.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline base {
namespace {

ProcessResult watch(ChildProcess& child, const Command& command) {
  ProcessResult result;
  const auto began = std::chrono::steady_clock::now();
  for (int ticked = 0;; child.wait()) {
    const bool ended = child.has_ended(result);
    child.collect(result);
    for (std::string* text : {&result.output, &result.errors}) {
      text->erase(0, text->size() - std::min(text->size(), command.output_limit));
    }
    throw_if_interrupted();
    const auto seconds = static_cast<int>(
        std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - began).count());
    result.timed_out = !ended && seconds >= command.time_limit_seconds;
    if (ended || result.timed_out) {
      return result;
    }
    if (seconds > ticked && command.on_tick) {
      command.on_tick(ticked = seconds, result.output);
    }
  }
}

}  // namespace

bool names_a_proxy(std::string_view name, std::string_view /*value*/) {
  return lower(name).ends_with("_proxy");
}

Command withholding_secrets(Command command) {
  const std::string token(trim(environment_value("TFGET_TOKEN")));
  for (const std::string& name : own_variable_names()) {
    const auto changed = command.environment.find(name);
    const auto value =
        changed != command.environment.end() ? changed->second : environment_variable(name);
    if (!value ||
        (!name.starts_with("TFGET_") && command.owns_secret && command.owns_secret(name, *value))) {
      continue;
    }
    const auto clean =
        !token.empty() && *value == token ? std::nullopt : variable_without_secrets(name, *value);
    if (clean != value) {
      command.environment[name] = clean;
    }
  }
  return command;
}

std::string ProcessResult::ending() const {
  if (timed_out) {
    return "did not finish in time";
  }
  if (!signal.empty()) {
    return "was killed by " + signal;
  }
  // Windows's statuses are known by their hex digits.
  return exit_code < 0 ? fmt::format("exited with code 0x{:08X}", static_cast<unsigned>(exit_code))
                       : fmt::format("exited with code {}", exit_code);
}

Strings ProcessResult::last_lines(std::size_t count) const {
  Strings all = words(trim(errors).empty() ? output : errors, "\r\n");
  if (all.size() > count) {
    all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(count));
  }
  return all;
}

ProcessResult run_process(const Command& command) {
  throw_if_interrupted();
  Strings shown = command.arguments;
  std::ranges::replace_if(
      shown, [](const std::string& argument) { return contains(argument, "\n"); }, "SCRIPT");
  trace("running " + shell_command(shown));
  ProcessResult result = watch(*ChildProcess::start(withholding_secrets(command)), command);
  trace(fmt::format("{} {}", shown.at(0), result.ending()));
  return result;
}

}  // namespace tfget::inline base
