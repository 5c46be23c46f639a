#pragma once

#include <string_view>

#include "schema/base/file.hpp"

namespace tfget::inline base {

enum class OldMode { kept, replaced };

/// As `write_file`, for a file of the user's: it is written through its links, and keeps its owner
/// and, unless told otherwise, its mode. A new file gets `mode`.
void rewrite_file(const Path& path, std::string_view bytes, FileMode mode = FileMode::plain,
                  OldMode old_mode = OldMode::kept);

}  // namespace tfget::inline base
