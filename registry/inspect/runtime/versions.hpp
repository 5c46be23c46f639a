#pragma once

#include <optional>

#include "registry/inspect/parts.hpp"
#include "registry/inspect/runtime/labels.hpp"

// The versions that a vendor's library would report, read without running it.

namespace tfget::inline inspect {

/// `origin` is its path in the download, which often ends in the full version.
std::optional<VersionReading> library_version(const Part& part, std::string_view origin);

/// The CUDA release that a cuDNN or an NCCL says it was built for.
std::optional<VersionReading> cuda_built_for(const Part& part);

}  // namespace tfget::inline inspect
