#pragma once

#include <string>

#include "schema/model/build.hpp"

// What is known of particular bindings and C interfaces, from bindings.json.

namespace tfget::inline prefix {

/// Where shared libraries go in a prefix.
struct LibraryPlace {
  /// Empty for an ordinary prefix, which also gets headers and files for build systems.
  std::string layout;
  std::string os;
  /// From the prefix: empty, or ending in a slash.
  std::string folder;
  /// For a layout, the name that its binding loads, and what that must export.
  std::string file;
  Strings exports;

  /// An unknown layout, or one that does not exist on `os`, is a usage Error.
  static LibraryPlace find(const std::string& layout, const std::string& os);
  bool is_windows() const { return os == "windows"; }
};

/// The test that its family names, or else the one whose entry point it exports. Empty if it is
/// only to be loaded.
std::string library_test_for(const Build& build);

/// What compilers call it: "tensorflow" for libtensorflow-gpu. A prefix holds one library of each.
std::string short_name_of(const std::string& project);

}  // namespace tfget::inline prefix
