#pragma once

#include <string>

#include "schema/base/text.hpp"
#include "schema/model/build.hpp"
#include "schema/model/host.hpp"

// Builds and machines in the few words that fit a table's cell. Pure.

namespace tfget::inline server {

/// "Linux x86_64", once for each platform of the tag, or "Any system".
Strings system_labels(const Tag& tag);
/// "3.6", "3.8+", "3.13t", "Any 3", or empty for a library.
std::string python_label(const Tag& tag);
/// The newest glibc that the binary or its tag asks for.
std::optional<NumericVersion> glibc_of(const Build& build);
/// The widest vector instructions in a set: "AVX2", "SSE4.2"; empty if there is none past SSE2.
std::string widest_isa(const IsaSet& isa);

/// "Linux x86_64, glibc 2.27".
std::string system_label(const Host& host);
/// "Intel Core i7-8700K (AVX2)".
std::string cpu_label(const Host& host);
/// "GeForce GTX 1060 (6.1)" for each model; otherwise whether there is none or it is not known.
std::string gpu_label(const Host& host);
/// "driver 410.48, CUDA 10.0.130, cuDNN 7.4.1", as far as the host has them.
std::string gpu_software_label(const Host& host);
/// "3.11, 3.6".
std::string python_label(const Host& host);

}  // namespace tfget::inline server
