#pragma once

#include "client/smoke/child.hpp"
#include "client/smoke/native_files.hpp"

namespace tfget::inline smoke {

/// What is to be run for one package, and on what.
struct SmokeTask {
  const Installed* package = nullptr;
  std::string test;
  Strings modules;
  /// Whether it is from a directory or a checkout, and whether its modules may not exist.
  bool is_own_code = false;
  bool modules_are_guessed = false;
  std::string script;
  /// Not read for a framework with a receipt, whose test is enough.
  NativeFiles native;
  GpuUse use;
  /// It is final unless `is_due`.
  SmokeResult result;
  bool is_due = false;

  /// Whether nothing else may run meanwhile.
  bool runs_alone() const { return use.on_gpu || !script.empty(); }
  /// Whether it is an import that any process can make.
  bool is_plain() const;
};

/// Runs `task`. If it passes, the plain `members` follow in its process. Those that do not pass
/// there stay due, so that only a process of its own can fail one.
void run_task(SmokeTask& task, const std::vector<SmokeTask*>& members, const SmokeBench& bench,
              Reporter& reporter);

}  // namespace tfget::inline smoke
