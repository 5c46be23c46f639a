#pragma once

#include <vector>

#include "client/smoke/smoke.hpp"

// Starting a smoke test's child process, and reading how it ended, whatever it is written in.

namespace tfget::inline smoke {

/// Starts each line of JSON that a child prints: {"stage", "notes"}, with "ran" and "devices"
/// once it has passed, or "error" and "cause".
inline constexpr std::string_view smoke_event_mark = "tfget-smoke ";

struct GpuUse {
  bool on_gpu = false;
  /// The GPUs to show to the child, by their index in the host's list.
  std::vector<std::size_t> gpus;
  bool compiles_ptx = false;

  /// How many the child must find.
  std::size_t count() const { return on_gpu ? std::max<std::size_t>(gpus.size(), 1) : 0; }
};

/// The GPUs of `host` that all of `builds` can use. What was chosen `for_elsewhere` does without,
/// if it must.
GpuUse choose_gpus(const std::vector<Build>& builds, const Provides& provides,
                   const std::set<Cause>& ignored, const Host& host, bool for_elsewhere);

/// Why a build that was chosen for another machine cannot load on `host`; empty if it can.
std::string why_not_here(const Receipt& receipt, const Provides& provides, const Host& host);

/// Gives `command` its devices, its time limit and its notes of progress.
Command supervised(Command command, const GpuUse& use, Reporter& reporter);

/// Fills in `result` from the child's last event and the way that it ended.
void record_outcome(const ProcessResult& run, SmokeResult& result);
/// The same for a test that shared its process. False, with nothing recorded, unless it passed.
bool record_if_done(std::string_view output, SmokeResult& result);
void record_failure(const ProcessResult& run, const std::string& stage, const std::string& error,
                    std::string cause, SmokeResult& result);

}  // namespace tfget::inline smoke
