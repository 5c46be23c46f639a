#pragma once

// The folder of one build that is kept in one compressed piece: its wheel or its pack, and its
// manifest.

#include "client/cache/entry.hpp"

namespace tfget::inline cache {

enum class Compression { wheel, pack };

/// A verified file that holds a build. A wheel's key is its own digest, and a pack's its
/// manifest's.
struct CompressedFile {
  Path path;
  Compression form = Compression::wheel;
};

void keep_compressed(const Path& entry, const CompressedFile& file, std::string_view manifest_text);

/// Nothing if it is absent or unfinished, or with `CheckLevel::contents`, damaged.
std::optional<Manifest> compressed_manifest(const Path& entry, const Digest& key, CheckLevel level);

/// Checks it against its key, and writes its files under `folder`. Nothing if it is absent or
/// damaged.
std::optional<Manifest> expand_compressed(const Path& entry, const Digest& key, const Path& folder);

}  // namespace tfget::inline cache
