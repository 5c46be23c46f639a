#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/model/gpu.hpp"

namespace tfget::inline diagnose {

/// The compute capability of a GPU that a tool names. A name may be cut short, ending in `...`.
/// Nothing if the name is not in the table, or if the models that it may stand for differ.
std::optional<ComputeCapability> capability_of(std::string_view name);

/// The first model that a person's words mention, as the table spells it.
std::optional<std::string> find_gpu_model(std::string_view text);

}  // namespace tfget::inline diagnose
