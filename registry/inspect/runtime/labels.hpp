#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/inspect/needs.hpp"
#include "registry/inspect/runtime/gather.hpp"
#include "schema/model/build.hpp"

// What a runtime's packaging says of it. The binaries outrank all of this.

namespace tfget::inline inspect {

struct RuntimeLabels {
  std::string file;  ///< Where the name, version and licence were read.
  std::string name;  ///< Empty, as the next two may be, unless it is one named package.
  std::optional<Version> version;
  std::string licence;
  /// The best first.
  std::vector<VersionReading> cuda;
};

/// From conda's or Debian's metadata, the folder of an NVIDIA "-archive", and the file's name.
RuntimeLabels read_labels(const GatheredRuntime& runtime, const std::string& filename);

/// Every version with a dot in it, in order: "cudnn-10.0-linux-x64-v7.4.1.5" has two.
std::vector<NumericVersion> versions_in(std::string_view text);

}  // namespace tfget::inline inspect
