#pragma once

#include "schema/model/host.hpp"

namespace tfget::inline choose {

// The Pythons that a host does not have, and could be provided with.

/// Whether `version` is `wanted` or a release of it, as 3.6.15 is of 3.6.
bool is_release_of(const NumericVersion& version, const NumericVersion& wanted);

/// Every series that might be provided, the newest first, or those that `wanted` allows.
std::vector<NumericVersion> all_series(const std::optional<NumericVersion>& wanted);

/// `hosts`, as if an ordinary CPython of that release were their only one. A series stands for its
/// last release.
std::vector<Host> assuming(std::vector<Host> hosts, const NumericVersion& python);

}  // namespace tfget::inline choose
