#pragma once

#include "client/plan/plan.hpp"
#include "client/sources/sources.hpp"

namespace tfget::inline runtime {

/// How one build gets the libraries that it lacks.
struct RuntimePlan {
  /// Runtimes of a registry or of conda. Until one of conda's is read, it has what is expected of
  /// it as its `provides`.
  std::vector<CandidatePtr> archives;
  /// Wheels, for the solver to choose, and by project the libraries that are expected of each.
  std::vector<Requirement> wheels;
  std::map<std::string, std::set<std::string>> expected;
  /// As in Step.
  std::map<std::string, std::string> borrowed;
  RuntimeCost cost;
  Strings warnings;
};

/// Looks for the `lacking` libraries of `build`, which is without the needs that its environment
/// meets: among those that the hosts have off the loader's path, in the registries, in wheels, and
/// with conda. Nothing is downloaded.
RuntimePlan find_runtime(const Build& build, const Strings& lacking, const Request& request,
                         const TargetEnv& env, Sources& sources);

}  // namespace tfget::inline runtime
