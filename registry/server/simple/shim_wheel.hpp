#pragma once

#include <string>

#include "schema/model/build.hpp"

namespace tfget::inline server {

/// pip takes only wheels that bear the name asked for. Where tfget would take a build of another
/// name in the family, pip is given this: an empty wheel that depends on that build's release. The
/// same arguments always give the same bytes.
struct ShimWheel {
  ShimWheel(const std::string& project, const Build& build);

  std::string metadata;
  std::string wheel;
};

}  // namespace tfget::inline server
