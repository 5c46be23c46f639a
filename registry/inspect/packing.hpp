#pragma once

#include <optional>

#include "registry/inspect/artifact.hpp"
#include "schema/trust/statement.hpp"

namespace tfget::inline inspect {

/// Whether an artifact with these files is large enough to gain by a pack.
bool is_worth_packing(const Manifest& manifest);

/// Writes the artifact's pack as the new file `pack`, using the folder of that for its work.
/// Nothing, and no file, if the artifact itself is the better way to send its files.
std::optional<BlobId> make_pack(const Artifact& artifact, const Path& pack, Reporter& reporter);

}  // namespace tfget::inline inspect
