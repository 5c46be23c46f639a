#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "schema/base/text.hpp"
#include "schema/model/gpu.hpp"

namespace tfget::inline diagnose {

/// The compute capability of a GPU that a tool names. A name may be cut short, ending in `...`.
/// Nothing if the name is not in the table, or if the models that it may stand for differ.
std::optional<ComputeCapability> capability_of(std::string_view name);

/// The GPUs that a person's words mention, as the table spells them: two for `2x 1080ti`. Unless
/// the words are known to be about GPUs, only a name that can be nothing else counts.
Strings find_gpu_models(std::string_view text, bool is_about_gpus);

/// Those of all the models in the table.
std::set<ComputeCapability> known_capabilities();

}  // namespace tfget::inline diagnose
