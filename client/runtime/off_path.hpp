#pragma once

// Libraries that a host has where its loader does not look. Pure.

#include "schema/compat/runtime.hpp"

namespace tfget::inline runtime {

struct OffPathCopy {
  std::string path;
  /// Whether it is known to be for the build's CUDA. A name such as libcudnn.so.7 does not say.
  bool is_certain = false;
};

/// The best copy of `library` for `build` that every one of `hosts` has at the same path.
std::optional<OffPathCopy> off_path_copy(const std::string& library, const Build& build,
                                         const std::vector<Host>& hosts);

}  // namespace tfget::inline runtime
