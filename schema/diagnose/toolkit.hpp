#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/base/text.hpp"
#include "schema/model/numeric_version.hpp"

// From a CUDA release to its libraries' names, and back.

namespace tfget::inline diagnose {

/// The libraries that a toolkit holds, its runtime first; none if the table lacks it.
Strings toolkit_libraries(const NumericVersion& cuda, std::string_view os);
/// The releases that hold all of `libraries`: "9.0", or "11.1 to 11.8". Empty if none does.
std::string toolkits_with(const Strings& libraries);

/// 7605 is cuDNN 7.6.5 and 90100 is 9.1.0. A version with dots is taken as it is.
std::optional<NumericVersion> unpack_cudnn(std::string_view text);
/// 11040 is CUDA 11.4.
std::optional<NumericVersion> unpack_cuda(std::string_view text);

}  // namespace tfget::inline diagnose
