#pragma once

// What packages must agree on that no symbol shows. Equal symbols do not prove equal layouts, so a
// pin and a label count too, and NumPy's interface is a table that is looked up at run time.

#include <vector>

#include "client/linker/binary_index.hpp"
#include "client/linker/mismatch.hpp"

namespace tfget::inline linker {

/// What a build's binaries need of NumPy; nothing if they use none of its ABI.
std::optional<InstallRequirement> numpy_need_of(const Build& build);

/// Against NumPy's ABI, and the versions that its metadata and the known bounds allow.
std::vector<Mismatch> version_mismatches(const NativePackage& package, const BinaryIndex& files,
                                         const MarkerEnvironment& markers);
/// Against the flavour of the framework.
std::vector<Mismatch> label_mismatches(const NativePackage& package, const BinaryIndex& files,
                                       const MarkerEnvironment& markers);

}  // namespace tfget::inline linker
