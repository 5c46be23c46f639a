#pragma once

#include <optional>
#include <vector>

#include "registry/choose/select.hpp"
#include "registry/server/core/snapshot.hpp"

namespace tfget::inline server {

/// What `tfget install` would make of a registry's builds on a described machine.
struct Fit {
  Device device = Device::cpu;
  std::optional<NumericVersion> python;  ///< The interpreter that a new environment would get.
  std::optional<Judged> chosen;
  /// Each with why it lost: those that would run first, and those for other systems last.
  std::vector<Judged> others;
};

/// Refuses a host with so many GPUs or Pythons that judging builds on it would hold up the server.
void check_judgeable(const Host& host);

Fit fit_of(const RegistrySnapshot& snapshot, const Requirement& requirement, Device device,
           const Host& host);

}  // namespace tfget::inline server
