#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/interpreter/managed_python.hpp"
#include "client/lock/lock.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline flow {

/// Where a request could go: with the Pythons that are at hand, or with one that is provided.
struct PossibleEnvs {
  std::vector<TargetEnv> on_system;
  /// Why `on_system` is empty, if it is.
  std::optional<Error> lack;
  /// The hosts that a Python may be provided for; none if the environment or its Python is given.
  std::vector<Host> hosts;
  /// The existing environment that is to be changed, if conda made it.
  std::optional<Path> conda_root;
  /// Whether `on_system` only supposes a Python that the hosts lack, and so is the last resort.
  bool is_assumed = false;
  /// The version that was asked for, where the hosts lack it.
  std::optional<NumericVersion> version;
  /// Whether the environment would be made on this machine, and whether it would serve this one.
  bool is_here = true;
  bool is_local = true;

  /// A lock that is being replaced, whose interpreter is kept, and what it calls this host.
  const Lock* earlier = nullptr;
  std::string host_name;

  /// If set, has the last word on the request and the Pythons that it may use.
  std::function<void(Request&, std::vector<TargetEnv>&)> adjust;

  /// All the hosts, as they were given.
  std::vector<Host> machines;
  /// If set, the request is for C libraries.
  const Prefix* prefix = nullptr;
  /// Whether without one, the request itself decides that.
  bool may_be_libraries = false;

  /// For reading a request, before its Python is known.
  MarkerEnvironment markers() const;
};

/// As `envs_for`, but a missing Python is not yet an Error.
PossibleEnvs possible_envs_for(const Target& target, bool target_named, const HostOptions& options,
                               Purpose purpose);
bool allows_series(const Specifiers& pythons, const NumericVersion& series);
/// Leaves out the Pythons that the request's own files rule out.
PossibleEnvs with_allowed_pythons(PossibleEnvs possible, const Request& request);
/// Leaves out the Pythons that would not start on the described hosts.
PossibleEnvs with_pythons_that_start(PossibleEnvs possible, const Policy& policy);

}  // namespace tfget::inline flow
