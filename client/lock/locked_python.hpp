#pragma once

#include <optional>
#include <string>

#include "client/interpreter/provided.hpp"
#include "client/lock/finder.hpp"
#include "client/plan/plan.hpp"

// The interpreters that a lock has for hosts that lack a fitting Python.

namespace tfget {

/// One that would run on `destination` as its Python, as the lock describes it. That of the host
/// called `preferred` comes first.
std::optional<ProvidedPython> python_in_lock(const Lock& lock, const Destination& destination,
                                             const std::string& preferred);

/// The same packages, from where they are to be had now.
ProvidedPython found_again(const ProvidedPython& locked, const Lock& lock, Finder& finder,
                           const Policy& policy);

}  // namespace tfget
