#pragma once

#include "registry/inspect/parts.hpp"
#include "registry/inspect/providers.hpp"

// The steps of an inspection, in the order they run. Each adds its facts to a Build with evidence.

namespace tfget::inline inspect {

/// What the steps read from.
struct Survey {
  const Parts& parts;
  const Framework& framework;
  const RecordedSettings& settings;
  const Providers& providers;

  bool windows() const { return parts.front().module.binary.format == BinaryFormat::pe; }
};

/// A version, and where it was read.
struct VersionReading {
  NumericVersion version;
  Evidence evidence;
};

/// The first reading gives the major version; the first that agrees and has a minor gives that.
std::optional<VersionReading> most_exact(
    const std::vector<std::optional<VersionReading>>& readings);

/// Records `source` as the evidence for `sass` and for `ptx`, where the build has them.
void add_target_evidence(const Evidence& source, Build& build);

/// `glibc`, `glibcxx`, `msvc` and `executable_stack`.
void add_runtime_versions(const Survey& survey, Build& build);
/// `provides`, and the `libraries` that headers name.
void add_linked_libraries(const Survey& survey, Build& build);
/// `sass`, `ptx`, `ptx_version`, `cuda` and `cudnn`.
void add_gpu_needs(const Survey& survey, Build& build);
/// Those three, and the `libraries` that a GPU build opens by name.
void add_loading_needs(const Survey& survey, Build& build);
/// `backends`. `parts` are the survey's. Unless a framework chooses, the one with the most code
/// becomes their GPU path.
void add_backends(const Survey& survey, Parts& parts, Build& build);
/// The same `sass`, `ptx` and `cuda`, for a wheel of NVIDIA's that holds only its libraries.
void add_vendor_wheel(const Parts& parts, Build& build);
/// `sass` and `ptx`: every target that one of NVIDIA's libraries has any code for. Both stay
/// empty if too little of their code is in fatbins.
void add_vendor_code(const Parts& parts, Build& build);
void add_exports(const Survey& survey, Build& build);

}  // namespace tfget::inline inspect
