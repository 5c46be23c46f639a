#pragma once

#include <string>
#include <vector>

#include "client/env/environment.hpp"

namespace tfget::inline env {

struct Damage {
  enum class Kind {
    changed,      ///< The package's own file.
    overwritten,  ///< Its own file, which is now another package's.
    bytecode,
    added,  ///< Someone's file that Python would run, or would take for the package's.
  };
  Path path;
  std::string problem;  ///< "is missing", "has been changed" and the like.
  Kind kind = Kind::changed;
};

/// Those of `files` that are not as described. Hashes on all cores.
std::vector<Damage> check_files(const ExpectedFiles& files);

/// Each file that `package`, which must have a receipt, should have and does not. Hashes on all
/// cores. Where two packages may share a path, the file may be either's.
std::vector<Damage> find_damage(const Installed& package, const Environment& environment,
                                std::size_t& files_checked);

}  // namespace tfget::inline env
