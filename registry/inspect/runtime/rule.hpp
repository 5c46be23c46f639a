#pragma once

#include <string>
#include <string_view>

#include "registry/inspect/binary/binary.hpp"

// Which files of a download make a runtime, by the patterns in data/runtime_files.json. Signed
// manifests list the result, so this is a format: docs/formats.md states it.

namespace tfget::inline inspect {

enum class RuntimeRole {
  none,
  library,
  ptxas,
  libdevice,
  licence,
  package,  ///< A .run or a .deb, which may hold more.
  header,
  foreign,  ///< Somebody else's library or wheel.
};

/// By its path in the archive alone.
RuntimeRole runtime_role(std::string_view path);
/// Whether it lies among stubs, samples, drivers or a tool's private files.
bool is_passed_over(std::string_view path);

/// The name that programs ask for a library by.
std::string runtime_library_name(std::string_view filename, const Binary& binary);

}  // namespace tfget::inline inspect
