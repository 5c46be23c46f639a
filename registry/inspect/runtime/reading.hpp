#pragma once

#include "registry/inspect/artifact.hpp"
#include "registry/inspect/runtime/gather.hpp"

namespace tfget::inline inspect {

/// What a runtime is, provides and needs. Vendors choose their code at run time, so no instruction
/// or GPU kernel is read.
Build inspect_runtime(const GatheredRuntime& runtime, const std::string& filename,
                      const ArtifactHints& hints);

}  // namespace tfget::inline inspect
