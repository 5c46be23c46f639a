#pragma once

#include "registry/inspect/isa/census.hpp"

namespace tfget::inline inspect {

/// Which other modules of the artifact ask the CPU, and so might choose for this one.
struct Neighbours {
  bool user_asks = false;     ///< One that links it.
  bool library_asks = false;  ///< One that it links.
};

/// All the reasons to hold one x86 module to a set.
Proofs read_module_needs(const Code& code, const Census& census, const Neighbours& neighbours = {});

}  // namespace tfget::inline inspect
