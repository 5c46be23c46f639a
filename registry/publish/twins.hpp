#pragma once

#include "schema/model/build.hpp"

namespace tfget::inline publish {

/// Whether two builds have one name, version and tag.
bool are_namesakes(const Build& one, const Build& other);

/// Whether they ask the same of a machine. What a wheel's metadata says is no part of that.
bool have_same_needs(const Build& one, const Build& other);

}  // namespace tfget::inline publish
