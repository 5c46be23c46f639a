#pragma once

#include "registry/inspect/isa/linkage.hpp"

namespace tfget::inline inspect {

/// What is known of a module beyond its own call graph.
struct Surroundings {
  /// It has vector code for old CPUs, so a caller might have something else to choose.
  bool has_plain_vector_code = false;
  /// It can learn of the CPU in a way that its code does not show.
  bool checks_unseen = false;
};

/// The sets of the functions that a user of the module can reach without passing a CPU check.
void add_reached_needs(const Code& code, Linkage& linkage, const Surroundings& surroundings,
                       Proofs& proofs);

}  // namespace tfget::inline inspect
