#pragma once

// The libraries that a build gets from its environment rather than from the host's loader. Pure.

#include <map>
#include <set>

#include "schema/compat/runtime.hpp"

namespace tfget::inline choose {

/// Whether it only carries libraries for others: a runtime, or one of NVIDIA's wheels.
bool is_carrier(const Build& build);

/// The copy of `library` that a carrier holds.
RuntimeLibrary carried_by(const Build& carrier, const std::string& library);

/// What an environment has, or will have, beside the host's own libraries.
struct Provides {
  std::set<std::string> projects;
  /// Those of ordinary packages, of which only the name is known.
  std::set<std::string> libraries;
  /// Those of carriers, by project. Each serves only the builds that it suits.
  std::map<std::string, std::vector<RuntimeLibrary>> carried;
  /// By project, those that it takes from the host where the loader would not look.
  std::map<std::string, std::set<std::string>> borrowed;

  /// It takes the place of what its project supplied or borrowed before.
  void add(const Build& build);
};

/// `build` without the needs that the packages in `provides`, or its own `extras`, meet.
Build with_provided(Build build, const Provides& provides, const std::set<std::string>& extras);
/// The same for a build that is in that environment, and so has what it borrowed too.
Build with_supplied(Build build, const Provides& provides, const std::set<std::string>& extras);
/// `build` without its need of `libraries`.
Build with_brought(Build build, const Strings& libraries);

/// The runtime libraries that a build must get from outside itself and its dependencies.
Strings runtime_needs(const Build& build);

/// The same for all builds that one runtime would serve, when they lack `libraries`.
std::string runtime_key(const Build& build, const Strings& libraries);

/// What it would take to bring the libraries that a build lacks.
struct RuntimeCost {
  std::uint64_t bytes = 0;
  /// Why they cannot be had, and what to do; empty if they can.
  std::string refusal;
};

}  // namespace tfget::inline choose
