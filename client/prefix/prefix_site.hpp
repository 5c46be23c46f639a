#pragma once

#include "client/prefix/prefix.hpp"
#include "client/verify/verify.hpp"

namespace tfget {

/// How a Verifier checks, mends and tests what is in `prefix`. `lock` is null if it is read-only.
/// All of these must outlive the result.
Site site_of(const Prefix& prefix, const EnvironmentLock* lock, const Host& host,
             Acquirer& acquirer, Reporter& reporter);

}  // namespace tfget
