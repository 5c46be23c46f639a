#pragma once

#include <string_view>

#include "schema/model/build.hpp"

namespace tfget::inline inspect {

/// Adds the needs that a publisher states, in people's spellings: "AVX2/FMA", "SSE4.1,4.2",
/// "no AVX", "skylake", "CUDA 10.0", "cuDNN 7.3", "sm_61", "3.0,3.5", "glibc 2.27", a soname.
///
/// A word that is not understood, or that the build contradicts, is a usage Error with the evidence
/// in its details, and then `build` is unchanged.
void declare_needs(Build& build, std::string_view text);

/// Drops an instruction set, with those that imply it, or makes a library optional. The reason is
/// recorded as evidence, under the fact "waived:isa:NAME" or "waived:libraries:NAME".
void waive_need(Build& build, std::string_view need, std::string_view reason);

}  // namespace tfget::inline inspect
