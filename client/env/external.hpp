#pragma once

#include "client/env/environment.hpp"

namespace tfget::inline env {

/// Where an environment's Python looks beyond its own site-packages, in its order. PYTHONPATH and
/// the user's own site-packages are not the environment's, and no smoke test sees them.
std::vector<Path> external_directories(const Environment& environment);

/// The packages that an environment's Python finds beyond those in its own records: in a checkout
/// or an egg that a .pth file names, in the system's site-packages, or in conda's records alone.
/// They meet requirements, and are never changed. One that another hides is left out.
std::vector<Installed> external_packages(const Environment& environment);

}  // namespace tfget::inline env
