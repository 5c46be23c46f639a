#pragma once

#include <set>
#include <string>
#include <string_view>

// The folders of paths as an archive has them: relative, with forward slashes.

namespace tfget::inline archive {

/// Empty for a path at the top.
inline std::string_view folder_holding(std::string_view path) {
  const auto slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

/// Adds `folder` and all above it. `folders` must be filled in no other way.
inline void add_with_those_above(std::set<std::string>& folders, std::string_view folder) {
  while (!folder.empty() && folders.emplace(folder).second) {
    folder = folder_holding(folder);
  }
}

}  // namespace tfget::inline archive
