#pragma once

#include <string>
#include <vector>

#include "registry/server/core/limits.hpp"
#include "schema/compat/judge.hpp"

namespace tfget::inline server {

/// The facts that steer a choice of build, as one segment of an address. They hold no name of a
/// machine, no path and no Python. People keep such addresses for years, so what a format means
/// never changes.
struct Profile {
  Device device = Device::automatic;
  std::vector<Host> hosts;

  /// A usage Error for anything that `str` could not have written.
  static Profile parse(std::string_view text);
  /// Hosts that are alike are written once. A usage Error past the limits.
  std::string str() const;
};

}  // namespace tfget::inline server
