#pragma once

#include "registry/admin/transfer.hpp"

// A backup is a folder for its owner alone that holds a whole registry, as `registry` and
// `registry.state`, and `backup.json`, which is written last. It has SQLite and a folder, whatever
// the registry has.

namespace tfget::inline admin {

struct BackupCopy : Copied {
  Time taken = 0;
};

/// Copies one moment of a registry that may be in use. Into an earlier backup of the same registry,
/// it copies only the blobs that are new; if it is cut short, that backup can still be restored.
BackupCopy back_up(Registry& registry, const Path& backup, Reporter& reporter, Time now);

/// Makes a registry at `folder`, which must be missing or empty, checks every blob on the way, and
/// signs it afresh, so that readers who have seen later metadata accept it. If it is cut short,
/// the same call finishes it.
BackupCopy restore(const Path& backup, const Path& folder, Reporter& reporter, Time now);

}  // namespace tfget::inline admin
