#pragma once

#include "client/prefix/prefix.hpp"
#include "client/verify/verify.hpp"

namespace tfget::inline prefix {

/// How a Verifier checks, mends and tests what is in `prefix`. `lock` is null if it is read-only.
/// All of these must outlive the result.
VerifyTarget verify_target_of(const Prefix& prefix, const EnvironmentLock* lock, const Host& host,
                              Downloader& downloader, Reporter& reporter);

}  // namespace tfget::inline prefix
