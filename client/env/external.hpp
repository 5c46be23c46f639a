#pragma once

#include "client/env/environment.hpp"

namespace tfget::inline env {

/// The packages that an environment's Python finds beyond those in its own records: in a checkout
/// or an egg that a .pth file names, in the system's site-packages, or in conda's records alone.
/// They meet requirements, and are never changed. One that another hides is left out.
std::vector<Installed> external_packages(const Environment& environment);

}  // namespace tfget::inline env
