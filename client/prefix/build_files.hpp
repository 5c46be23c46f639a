#pragma once

#include <string>

#include "client/prefix/arrange.hpp"

namespace tfget::inline prefix {

/// What a program links, by file name.
struct LinkedLibraries {
  /// The main library, and those of the same project that it links.
  std::vector<SharedObject> libraries;
  /// See `preloads_for`.
  Strings preloads;
};

/// The pkg-config files and the CMake packages, under the short name and with "lib" before it. They
/// hold no absolute path. `files` are those placed so far. Pure.
PlacedFiles build_files(const Build& build, const LinkedLibraries& linkage,
                        const PlacedFiles& files, const LibraryPlace& place);

/// The file in `files` that Windows linkers take for a DLL; empty if there is none.
std::string import_library_of(const SharedObject& library, const PlacedFiles& files);

}  // namespace tfget::inline prefix
