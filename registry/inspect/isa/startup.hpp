#pragma once

#include "registry/inspect/isa/linkage.hpp"

namespace tfget::inline inspect {

/// The sets that merely loading a module is sure to run into: those on the paths from its
/// initialisers and PyInit functions that no branch leads around. And those that TensorFlow's CPU
/// guard, which is such an initialiser, insists on.
void add_startup_needs(const Code& code, Linkage& linkage, Proofs& proofs);

}  // namespace tfget::inline inspect
