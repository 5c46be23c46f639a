#pragma once

#include <string>
#include <vector>

#include "client/interpreter/managed_python.hpp"
#include "client/lock/lock.hpp"
#include "client/plan/plan.hpp"

namespace tfget::inline lock {

struct HostPlan {
  /// The stem of the host's file, or "local". No two are the same.
  std::string name;
  Plan plan;
};

/// The lock for these plans, whose steps all have their digests. Of hosts that markers cannot tell
/// apart, `packages` gets the files that run on the most, and a warning says so. Pure.
Lock compose_lock(std::vector<HostPlan> plans);

}  // namespace tfget::inline lock
