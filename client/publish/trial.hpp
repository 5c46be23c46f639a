#pragma once

#include "client/session/config.hpp"
#include "client/smoke/smoke.hpp"
#include "registry/inspect/artifact.hpp"

namespace tfget::inline publish {

/// Installs a build as a reader would get it, in a folder that is then thrown away, and returns
/// what its smoke test said.
std::vector<SmokeResult> test_build(const Config& config, const Artifact& artifact,
                                    const SignedStatement& signed_statement);

}  // namespace tfget::inline publish
