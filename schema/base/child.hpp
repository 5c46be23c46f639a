#pragma once

#include <memory>

#include "schema/base/process.hpp"

// What `run_process` needs of each system.

namespace tfget::inline base {

/// Those of this process, in upper case where names have no case.
Strings own_variable_names();

/// `command`, with the changes to the variables that keep secrets from it. No child starts without.
Command withholding_secrets(Command command);

/// Its destructor kills it and its own children, unless it has ended.
class ChildProcess {
 public:
  /// A program that cannot start exits with 127.
  static std::unique_ptr<ChildProcess> start(const Command& command);
  virtual ~ChildProcess() = default;

  /// Once it has, sets the exit code or the signal.
  virtual bool has_ended(ProcessResult& result) = 0;
  /// Appends what it has written, but returns in time for the caller to watch the clock.
  virtual void collect(ProcessResult& result) = 0;
  /// Returns when there may be news, and within a twentieth of a second.
  virtual void wait() = 0;
};

}  // namespace tfget::inline base
