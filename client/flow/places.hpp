#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/interpreter/provided.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

namespace tfget {

struct Lock;

/// Where a request could go: with the Pythons that are at hand, or with one that is provided.
struct Places {
  std::vector<Destination> at_hand;
  /// Why `at_hand` is empty, if it is.
  std::optional<Error> lack;
  /// The hosts that a Python may be provided for; none if the environment or its Python is given.
  std::vector<Host> hosts;
  /// Whether `at_hand` only supposes a Python that the hosts lack, and so is the last resort.
  bool is_supposed = false;
  /// The version that was asked for, where the hosts lack it.
  std::optional<Dotted> version;
  /// Whether the environment would be made on this machine, and whether it would serve this one.
  bool is_here = true;
  bool is_local = true;

  /// A lock that is being replaced, whose interpreter is kept, and what it calls this host.
  const Lock* earlier = nullptr;
  std::string host_name;

  /// For reading a request, before its Python is known.
  MarkerEnvironment markers() const;
};

/// As `destinations_for`, but a missing Python is not yet an Error.
Places places_for(Session& session, const Target& target, bool target_named,
                  const HostOptions& options, Purpose purpose);

/// Plans or installs. `provided` is null for the Pythons at hand.
using PythonUse =
    std::function<void(const std::vector<Destination>&, const ProvidedPython* provided)>;

/// Calls `use` with the Pythons at hand, and if those cannot serve the request, with each of a few
/// that could be provided, until one can. A NoFit comes with its suggestions.
void with_fitting_python(Session& session, const ChoiceOptions& choice, const Request& request,
                         const Places& all, PlanDepth depth, const PythonUse& use);

}  // namespace tfget
