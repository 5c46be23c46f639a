#pragma once

#include <string>
#include <vector>

#include "registry/inspect/binary/binary.hpp"
#include "schema/base/path.hpp"
#include "schema/model/build.hpp"

namespace tfget::inline inspect {

/// One binary of an artifact.
struct Module {
  std::string path;  ///< Inside the artifact.
  Path file;
  Binary binary;
};

/// Sets `isa` and `isa_usable` of `build` from its modules' code, with evidence. For a machine
/// other than x86, adds "isa" to `unknown`.
void read_isa_needs(const std::vector<Module>& modules, Build& build);

}  // namespace tfget::inline inspect
