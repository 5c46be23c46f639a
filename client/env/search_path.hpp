#pragma once

#include "client/env/environment.hpp"

namespace tfget::inline env {

/// A .pth file, as Python reads it when it starts.
struct PathFile {
  Path path;
  bool runs_code = false;
  /// The folders that it adds to the search path.
  std::vector<Path> folders;
};

/// Where an environment's Python looks for modules, besides its standard library.
struct SearchPath {
  /// The folders of packages, whose .pth files it reads.
  std::vector<Path> sites;
  std::vector<PathFile> path_files;
  /// The folders that it looks in before the environment's packages, and after them.
  std::vector<Path> before;
  std::vector<Path> after;
  /// The zip files that it looks in before them, each with the modules and packages that it holds.
  std::map<Path, std::set<std::string>> archives;

  /// As this process's variables would have it. Nothing is run.
  static SearchPath of(const Environment& environment);
};

/// Those that the .pth files in `site` name.
std::vector<Path> directories_added_by(const Path& site);

/// The files in `folder` that Python could take for the module `name`.
std::vector<Path> files_for_module(const Path& folder, std::string_view name);

}  // namespace tfget::inline env
