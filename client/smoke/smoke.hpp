#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/env/environment.hpp"
#include "client/smoke/bytecode_work.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline smoke {

struct SmokeResult {
  enum class Status {
    passed,
    failed,
    host_fault,  ///< The GPU is busy or full, which no other build would mend.
    not_run,
  };

  std::string name;
  std::string title;
  Status status = Status::not_run;
  /// What ran where, or else what went wrong.
  std::string summary;
  Strings devices;
  bool on_gpu = false;  ///< Whether the test was given a GPU.
  bool gpu_untested = false;
  /// Whether the driver took its kernels, though nothing computed on the GPU.
  bool kernels_load = false;
  /// What did not work but does not fail the test, such as a file that the package does without.
  Strings notes;

  /// For a failure: a judge's cause, or "import", "load", "crash", "hang", "cpu-fallback",
  /// "wrong-answer", "gpu-memory", "dependency" or "error".
  std::string cause;
  std::string hint;
  Strings log;
  /// Whether it failed since the package, or a file that it needs, does not load.
  bool cannot_load = false;
  /// Whether that ended in an exception, as a dependency that has moved on causes.
  bool import_raised = false;

  bool failed() const { return status == Status::failed || status == Status::host_fault; }
  /// "tensorflow 1.12.0 failed its smoke test: ...".
  std::string headline() const;
  void record_in(Receipt& receipt) const;
  Json to_json() const;
};

/// One or more builds failed their smoke test.
class SmokeFailure : public Error {
 public:
  SmokeFailure(const std::vector<SmokeResult>& failures, const std::string& state);
  const std::vector<SmokeResult>& failures() const { return *m_failures; }

 private:
  std::shared_ptr<const std::vector<SmokeResult>> m_failures;
};

/// Where a smoke test runs.
struct SmokeBench {
  const Environment& environment;
  Host host;  ///< This machine.
  /// Whether the build was chosen for another machine. The test then does what it can here.
  bool for_elsewhere = false;
  /// If set, what the tests compile of these modules is kept.
  const BytecodeWork* bytecode = nullptr;
  /// Whether the user left dependencies out, so that their own project may not import yet.
  bool lacks_dependencies = false;
};

/// Runs a package in a child process with a time limit: its own test or else an import of its
/// modules, and then its publisher's script if it has one. The device is the one in its receipt.
/// Without a receipt, it is the GPU if the host has one and the package uses CUDA.
SmokeResult smoke_test(const Installed& package, const SmokeBench& bench, Reporter& reporter);

enum class AfterFailure { stop, go_on };
/// Nothing stands for a test that was not reached.
using SmokeResults = std::vector<std::optional<SmokeResult>>;
/// One result for each, in their order. Tests on the CPU run side by side.
SmokeResults smoke_test_each(const std::vector<const Installed*>& packages, const SmokeBench& bench,
                             AfterFailure after_failure, Reporter& reporter);

}  // namespace tfget::inline smoke
