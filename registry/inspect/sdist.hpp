#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "schema/base/bytes.hpp"
#include "schema/base/path.hpp"

namespace tfget::inline inspect {

// Telling a project's source archive from other archives, without unpacking it.

inline constexpr auto project_files =
    std::to_array<std::string_view>({"pyproject.toml", "setup.py"});

/// Whether it is one directory with a project's files, rather than a wheel or a library.
bool is_source_archive(const Path& path);

/// The text of the PKG-INFO in the one directory of an archive; nothing if it has none.
std::optional<std::string> read_pkg_info(const ByteSource& source);

}  // namespace tfget::inline inspect
