#pragma once

#include "schema/base/file.hpp"
#include "schema/trust/key.hpp"

namespace tfget::inline publish {

/// Writes a key to `path`, for its owner alone, and its public half to `path`.pub. Neither may
/// exist.
void write_key_files(const Path& path, const PrivateKey& key);
/// Finishes that, if it was killed between the two files. False if there is nothing to finish.
bool finish_key_files(const Path& path);
/// The key at `path`, which is made if there is none.
PrivateKey kept_or_new_key(const Path& path);
PrivateKey read_private_key(const Path& path);
PublicKey read_public_key(const Path& path);

}  // namespace tfget::inline publish
