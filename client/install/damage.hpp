#pragma once

#include <string>
#include <vector>

#include "client/install/environment.hpp"

namespace tfget {

struct Damage {
  Path path;
  std::string problem;  ///< "is missing", "has been changed" and the like.
};

/// Those of `files` that are not as described. Hashes on all cores.
std::vector<Damage> check_files(const ExpectedFiles& files);

/// Each file that `package`, which must have a receipt, should have and does not. Hashes on all
/// cores. A file that two packages share may be either's.
std::vector<Damage> find_damage(const Installed& package, const Environment& environment,
                                std::size_t& files_checked);

}  // namespace tfget
