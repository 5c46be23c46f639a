#pragma once

#include "client/cache/cache.hpp"
#include "registry/net/fetcher.hpp"

namespace tfget::inline fetch {

/// Brings a signed build into the cache through its pack, or finds it there. Null if the artifact
/// itself must be fetched: there is no pack to be had, or its digest is pinned.
///
/// A pack shows only that the files are those of the signed manifest, and never the artifact's own
/// digest. So what comes out of one is cached under the manifest's digest, where it cannot stand in
/// for the same artifact from another publisher or an index.
std::shared_ptr<Unpacked> acquire_packed(const Candidate& candidate, const Cache& cache,
                                         Fetcher& fetcher, Reporter& reporter);

}  // namespace tfget::inline fetch
