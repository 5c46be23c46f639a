#pragma once

#include "client/prefix/prefix.hpp"
#include "client/smoke/smoke.hpp"

namespace tfget::inline prefix {

/// Loads a library in a child process with a time limit, as a program would, and runs its
/// framework's test on the device in its receipt. `host` is this machine; see SmokeBench.
SmokeResult smoke_test_library(const PrefixPackage& library, const Prefix& prefix, const Host& host,
                               bool for_elsewhere, Reporter& reporter);

}  // namespace tfget::inline prefix
