#pragma once

#include <vector>

#include "client/host/python.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline host {

/// Fills in the libraries and the C++ runtime that the loader would give a program whose RPATH is
/// `run_path`, and the GPU libraries that are on disk but off that path.
void detect_libraries(Host& host, const ProbeCache& probe_cache,
                      const std::vector<Path>& run_path = {});

/// The folders of an interpreter's run path that hold a C++ runtime or GPU libraries. A conda
/// Python brings its own this way, and the loader prefers them for all that it imports.
std::vector<Path> inherited_run_path(const Python& python);

/// The newest glibc that an interpreter, its libpython or one of its standard modules links.
std::optional<NumericVersion> glibc_needed_by(const Python& python);

}  // namespace tfget::inline host
