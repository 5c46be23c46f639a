#pragma once

#include "schema/archive/members.hpp"
#include "schema/base/path.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline archive {

/// Refuses a symbolic link at `path` that could lead out of the archive.
void check_archive_link(std::string_view path, std::string_view target);

/// Writes the files of a zip, a 7z, a tar (plain, gzip, bzip2, xz or zstd) or a conda package under
/// `folder`, and describes them. A symbolic link is only described, so nothing is ever written
/// through one; a hard link becomes a copy.
///
/// Refused: a path or a link that leads outside, a device, a name given twice, and more than
/// its `ExtractionLimit`. What was written before an Error stays, for the caller to discard.
Manifest unpack_library_archive(const ByteSource& source, const Path& folder);

}  // namespace tfget::inline archive
