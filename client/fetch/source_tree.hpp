#pragma once

// A project's source on disk: getting it out of an archive, and what it tells without being run.

#include "registry/choose/project_source.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline fetch {

/// Unpacks it into the directory `into`, and returns the one that holds all of it.
Path extract_source(const Path& archive, const Path& into);

/// The directory under `root` that has the project. A usage Error if there is none.
Path project_directory(const Path& root, const Candidate& source);

/// Adds what the files in `directory` state: the name and the version if `source` lacks them, the
/// framework that its build imports, and its dependencies. Those of a project that is built with a
/// framework count as known whatever it states, since nothing better can be had before the build.
void read_source_tree(const Path& directory, Candidate& source);

}  // namespace tfget::inline fetch
