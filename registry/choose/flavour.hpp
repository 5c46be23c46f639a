#pragma once

#include <optional>
#include <string>

#include "schema/model/build.hpp"

namespace tfget::inline choose {

/// What a local version such as +cpu, +cu126 or +rocm6.4 says that a build is for.
struct Flavour {
  std::string label;
  std::optional<NumericVersion> cuda;
  /// "ROCm" or "XPU"; empty for CUDA and for the CPU.
  std::string other_toolkit;

  /// Nothing for a version with no label, or with one of another kind.
  static std::optional<Flavour> of(const Version& version);
  bool is_cpu() const { return !cuda && other_toolkit.empty(); }
};

/// The toolkit for another vendor's GPUs that its label or its libraries show; empty if none.
std::string other_toolkit_of(const Build& build);

/// Whether an extension of this flavour can be loaded beside that version of its framework. One
/// without a label is the default index's, which on Linux is for CUDA.
bool goes_with(const Flavour& extension, const Version& framework);

}  // namespace tfget::inline choose
