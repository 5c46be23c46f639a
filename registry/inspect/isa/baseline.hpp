#pragma once

#include "registry/inspect/isa/census.hpp"

namespace tfget::inline inspect {

/// The sets that the compiler was allowed throughout a module. Code behind dispatch is a few
/// kernels in a few places, beside their older twins; a baseline shows in all kinds of functions,
/// everywhere, and leaves no older form behind. Says nothing of a module with few functions.
void add_baseline(const Census& census, BinaryFormat format, Proofs& proofs);

}  // namespace tfget::inline inspect
