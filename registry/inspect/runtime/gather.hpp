#pragma once

#include <map>
#include <optional>

#include "schema/base/file.hpp"
#include "schema/base/text.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline inspect {

/// A runtime's files, taken out of a download, and what that said of itself.
struct GatheredRuntime {
  Path folder;
  Manifest manifest;
  /// Each file's path in the download, by its path in the manifest.
  std::map<std::string, std::string> origins;
  std::string conda_index;     ///< The text of info/index.json, if there was one.
  std::string debian_control;  ///< That of the control file, if the files are the package's own.
};

/// Whether a file that could be a library or a runtime is known to be a runtime.
enum class Assurance { unsure, sure };

/// Writes a runtime's files under `folder`, reading `source` once. Nothing if it may be a library
/// or carry a wheel instead. An Error says what a .run or a .deb with no runtime in it is.
std::optional<GatheredRuntime> gather_runtime(const ByteSource& source, const Path& folder,
                                              Assurance certainty);
/// The same for a bare library, or for a Windows installer: a program with a 7z archive after it.
std::optional<GatheredRuntime> gather_runtime_binary(const ByteSource& source,
                                                     std::string_view filename, const Path& folder,
                                                     Assurance certainty);

}  // namespace tfget::inline inspect
