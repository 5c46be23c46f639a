#pragma once

#include "client/smoke/smoke_run.hpp"

namespace tfget::inline smoke {

/// The tests that one process runs.
struct SmokeGroup {
  SmokeTask* first;
  std::vector<SmokeTask*> members;
};

/// Each plain task joins one whose package depends on its own, and has mostly imported it already.
/// The groups that look the longest come first. Pure.
std::vector<SmokeGroup> group_tasks(const std::vector<SmokeTask*>& tasks,
                                    const Environment& environment);

}  // namespace tfget::inline smoke
