#pragma once

#include "client/conda/conda.hpp"

namespace tfget::inline runtime {

/// The packages of conda's channels that hold `libraries` for `build`, each with those that are
/// expected of it as its `provides`. The solver sees that they are for one CUDA. What no channel
/// has is left out.
std::vector<CandidatePtr> conda_runtimes(Conda& conda, const Strings& libraries, const Build& build,
                                         const std::vector<Host>& hosts);

}  // namespace tfget::inline runtime
