#pragma once

// What compiling an extension of a framework takes: its GPUs, and an nvcc of its CUDA.

#include "client/builder/build_environment.hpp"

namespace tfget::inline builder {

using Variables = std::map<std::string, std::string>;

/// What tells a build which GPUs to compile for: the user's own values, and else those for the GPUs
/// of `hosts`. There are none if neither names a GPU.
Variables gpu_variables(const std::vector<Host>& hosts);

/// The CUDA that the framework in one of `sites` was built with; nothing for one without.
std::optional<NumericVersion> cuda_of_framework(const std::vector<Path>& sites);

struct Nvcc {
  Path home;
  NumericVersion version;
};
/// This machine's, if it has one of that major, and else one that is fetched into `environment`.
Nvcc nvcc_for(const NumericVersion& cuda, BuildEnvironment& environment, Reporter& reporter);

}  // namespace tfget::inline builder
