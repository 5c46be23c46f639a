#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "schema/base/limits.hpp"
#include "schema/base/path.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {

struct Command {
  /// The program, by path, and its arguments. No shell is involved.
  Strings arguments;
  /// Changes to this process's variables; nothing as a value unsets one.
  std::map<std::string, std::optional<std::string>> environment;
  Path folder;
  int time_limit_seconds = 60;
  std::size_t output_limit = limits::child_output;
  /// Called about once a second with the seconds so far and the output so far.
  std::function<void(int, std::string_view)> on_tick;
  /// Picks, by name and value, the variables whose secrets are the program's own. It gets no other
  /// secret, and never one in a TFGET_ variable.
  std::function<bool(std::string_view, std::string_view)> owns_secret;
};

/// For `owns_secret`: a program that uses the network needs its proxy's password.
bool names_a_proxy(std::string_view name, std::string_view value = {});

struct ProcessResult {
  int exit_code = 0;
  /// The signal that ended the child, by name, such as "SIGILL"; empty if it exited.
  std::string signal;
  bool timed_out = false;
  /// The end of each stream, up to the command's limit.
  std::string output;
  std::string errors;

  bool succeeded() const { return exit_code == 0 && signal.empty() && !timed_out; }
  /// "exited with code 1", "was killed by SIGILL" or "did not finish in time".
  std::string ending() const;
  /// The last non-empty lines of standard error, or of standard output if that is empty.
  Strings last_lines(std::size_t count) const;
};

/// Runs a child with no input. It and its own children are killed at the time limit and on an
/// interrupt; it does not outlive this process. A program that cannot start exits with 127.
ProcessResult run_process(const Command& command);

}  // namespace tfget::inline base
