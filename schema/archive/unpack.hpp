#pragma once

#include <functional>
#include <vector>

#include "schema/archive/wheel.hpp"
#include "schema/base/file.hpp"

// Writing a wheel's files and describing them, in one pass over the bytes.

namespace tfget::inline archive {

/// A file of several blocks has a digest for each and one for the whole, so `all` hashes it twice.
/// `once` leaves its whole digest zero, for a caller that may know it already, and `none` leaves
/// every digest so.
enum class Hashing { all, once, none };

/// Writes what `produce` gives, `entry.size` bytes, to `file` unless that is null. Writing and
/// hashing a large file are left to other threads, since its one stream keeps this one busy.
ManifestFile write_described(const ZipEntry& entry, File* file, Hashing hashing,
                             const std::function<void(const ByteSink&)>& produce);

/// A file that was written, with a plain mode, on the word of its local header.
struct EarlyFile {
  ZipEntry entry;
  ManifestFile described;
};

/// Writes every file under `folder`, on all cores; with an empty path, only describes them. `early`
/// must be all that `folder` holds. They stay if the central directory confirms each of them.
Manifest unpack_zip(const Zip& zip, const Path& folder, Hashing hashing = Hashing::all,
                    std::vector<EarlyFile> early = {});

/// Supplies the digests that Hashing::once left out. They are
/// taken from the wheel's RECORD if that gives the very manifest that was signed, and are otherwise
/// computed from the files.
void complete_manifest(Manifest& manifest, const Wheel& wheel, const Path& folder,
                       const Digest& signed_manifest);

}  // namespace tfget::inline archive
