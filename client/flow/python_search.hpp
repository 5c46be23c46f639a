#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/flow/possible_envs.hpp"
#include "client/interpreter/finder.hpp"
#include "client/lock/locked_planner.hpp"
#include "client/resolve/planner.hpp"
#include "client/session/session.hpp"

namespace tfget::inline flow {

/// Seeks a Python to provide for one request.
class PythonSearch {
 public:
  PythonSearch(Session& session, Planner& planner, const Request& request,
               const PossibleEnvs& possible);

  /// The series that are not at hand and have builds for the request, the best first. `rejected`
  /// are those of the Pythons at hand, if there are any.
  std::vector<NumericVersion> serving(const std::optional<Selection>& rejected);
  /// From a lock, a registry or conda, in that order.
  std::optional<ManagedPython> find(const NumericVersion& version);

  /// Those that a lock, or mirrors, have together with a framework from conda.
  std::vector<ManagedPython> locked_with_frameworks();
  std::vector<ManagedPython> mirrored_with_frameworks() { return m_finder.with_frameworks(); }
  /// The hosts with `managed`, of which nothing is fetched.
  TargetEnv described_with(const ManagedPython& managed);
  /// The same, with a copy that can build source archives wherever it runs on this machine.
  TargetEnv running(ManagedPython managed);
  /// Whether this machine has no other Python to ask for pip's index.
  bool needs_it_to_plan();

  /// Why none of `serving` was found, and what would help.
  Strings reasons(const std::vector<NumericVersion>& serving) const;
  std::string hint() const;

 private:
  std::vector<NumericVersion> ranked(const std::optional<Selection>& rejected);
  bool is_on_system(const NumericVersion& series) const;
  /// The one that is being installed, or else replaced; null if there is none.
  const Lock* known_lock() const;
  std::optional<ManagedPython> in_lock(const NumericVersion& version) const;
  std::optional<ManagedPython> from_lock(const ManagedPython& locked);

  Session* m_session;
  Planner* m_planner;
  const Request* m_request;
  const PossibleEnvs* m_possible;
  /// Of the lock that is being installed, if one is.
  const LockedPlanner* m_locked;
  PythonFinder m_finder;
};

}  // namespace tfget::inline flow
