#pragma once

#include "schema/base/file.hpp"
#include "schema/base/reporter.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline archive {

/// Packs the files of `manifest`, which lie under `folder`, into the new file `pack`, and returns
/// that file's digest. The same files give the same pack, whatever the number of cores.
Digest write_pack(Manifest manifest, const Path& folder, const Path& pack, Reporter& reporter);

}  // namespace tfget::inline archive
