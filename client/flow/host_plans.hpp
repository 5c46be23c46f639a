#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/lock/compose.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline flow {

struct HostPlanning {
  PlanDepth depth = PlanDepth::exact;
  /// As --python. With described hosts it is a version, which replaces theirs.
  std::string python;
  /// If set, a host that is provided with a Python keeps the one that it has in this lock.
  const Lock* earlier = nullptr;
  /// As in PossibleEnvs.
  bool may_be_libraries = false;
  /// If set, has the last word on each host's request and the Pythons that it may use.
  std::function<void(const std::string& host, Request&, std::vector<TargetEnv>&)> adjust;
};

/// The first, with each of the others among its details.
Error with_other_gaps(const std::vector<Error>& gaps);

/// What each host would install in an empty environment, with all dependencies. The hosts may have
/// any system and Python. A refusal names every host and requirement that cannot be served.
std::vector<HostPlan> plan_for_hosts(Session& session, const UserRequirements& wanted,
                                     const HostOptions& options, const HostPlanning& planning = {});

/// The hosts that would get the same Python and the same files stand together.
std::vector<std::vector<Host>> hosts_by_files(Session& session, const UserRequirements& wanted,
                                              const std::vector<Host>& hosts,
                                              const std::string& python);

}  // namespace tfget::inline flow
