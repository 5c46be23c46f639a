#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/base/bytes.hpp"
#include "schema/base/path.hpp"

namespace tfget::inline inspect {

/// An installer is a Debian package or a makeself archive.
enum class FileKind { zip, other_archive, installer, binary };

/// What a file is, by its first bytes. For anything else, an Error names what it is instead.
FileKind kind_of(const ByteSource& source);

/// For one part of a split archive, such as `a.7z.002`, all its parts in order; for any other file,
/// none. An Error names a part that is missing or is not what it should be.
std::vector<Path> split_set_of(const Path& path);

}  // namespace tfget::inline inspect
