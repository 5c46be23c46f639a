#pragma once

// The two files with which plain Python loads a package's runtime libraries, at the moment that the
// package is first imported. Pure.

#include "schema/base/text.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline env {

/// What to load. Each path is absolute, or relative to site-packages.
struct Preload {
  Strings libraries;
  /// The folder of the toolkit that holds nvvm/libdevice; empty if there is none.
  std::string toolkit;
};

struct HookFile {
  std::string name;  ///< In site-packages.
  std::string text;
};

bool is_hook_file(std::string_view name, const std::string& project);

/// None if there is nothing to load. `wheel` tells the modules whose import sets it off.
std::vector<HookFile> hook_files(const std::string& project, const Manifest& wheel,
                                 const Preload& preload);

}  // namespace tfget::inline env
