#pragma once

#include <string>

#include "schema/base/path.hpp"

// What a power cut can undo. A file that was written since the machine started reads back as it was
// written, whether or not it has reached the disk; one written earlier may not.

namespace tfget::inline base {

/// Differs each time the machine starts.
const std::string& boot_id();

/// Puts on disk all that has been written under `path`.
void sync_file_system(const Path& path);

}  // namespace tfget::inline base
