#pragma once

#include <vector>

#include "client/interpreter/installed_python.hpp"
#include "client/verify/verify.hpp"

// Putting a provided Python to work, and verifying it.

namespace tfget::inline interpreter {

/// Acquires a part, and fetches it again if the cache's copy is damaged.
CandidatePtr acquire_sound(const CandidatePtr& listed, Downloader& downloader);

/// Makes an environment in `root`, with `managed` inside it, and returns its interpreter.
/// `projects` are as for InstalledPython::place.
Python create_venv_with(const Path& root, const ManagedPython& managed, LinkMode mode,
                        const std::vector<Receipt>& projects);

/// Puts its acquired parts in `managed`, and gives a copy of it in the cache, which planning asks
/// about itself and builds source archives with. No environment depends on that copy.
Python python_in_cache(ManagedPython& managed, Downloader& downloader, const Cache& cache,
                       Reporter& reporter);
/// The copies that the cache has, and that are whole.
std::vector<Python> pythons_in_cache(const Cache& cache);

/// One result for each package. That Python runs only once its files are known to be sound, and
/// then without its bytecode, to check that. With a `lock`, what can be mended is.
std::vector<Verification> verify_python(const InstalledPython& python, Verifier& verifier,
                                        Downloader& downloader, const Host& host,
                                        const EnvironmentLock* lock, VerifyOptions options,
                                        Reporter& reporter);
/// The same for what tfget has added to a conda environment.
std::vector<Verification> verify_additions(const InstalledParts& additions, Verifier& verifier,
                                           Downloader& downloader, const Host& host,
                                           const EnvironmentLock* lock, VerifyOptions options,
                                           Reporter& reporter);

}  // namespace tfget::inline interpreter
