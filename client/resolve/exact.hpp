#pragma once

#include "client/plan/plan.hpp"

namespace tfget::inline resolve {

/// Makes removals of the environment's own packages that no step is or needs. pip, setuptools,
/// wheel and what conda installed stay.
void remove_unneeded(Plan& plan);

}  // namespace tfget::inline resolve
