#pragma once

#include "client/env/environment.hpp"
#include "schema/base/reporter.hpp"

// Installing syncs no file, so a power cut may leave some empty or full of zeros, with the right
// sizes and times. A receipt therefore names the boot in which its files were written.

namespace tfget::inline env {

/// Whether it was installed before the machine last started, and has not been found sound since.
bool is_doubtful(const Receipt& receipt);
/// Whether such a check has found it damaged, so that it should be replaced.
bool was_found_damaged(const Receipt& receipt);

/// Hashes the doubtful packages, and warns of each that is damaged. What was found goes to `save`,
/// so that a sound one is hashed only once. Returns whether there was anything to save.
bool check_after_restart(const Environment& environment,
                         const std::function<void(const Installed&)>& save, Reporter& reporter);

}  // namespace tfget::inline env
