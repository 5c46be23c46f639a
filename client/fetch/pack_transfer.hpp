#pragma once

#include <optional>

#include "client/fetch/known_pieces.hpp"
#include "registry/net/fetcher.hpp"
#include "schema/archive/pack/index.hpp"

namespace tfget::inline fetch {

struct RemotePack {
  Url url;
  PackPromise promise;
  std::string label;
  /// Sees the verified manifest before any file is written, and throws to refuse it.
  std::function<void(const Manifest&)> vet;
  /// The chunks that these cover are not fetched.
  KnownPieces known;
  /// If set, the pack itself is written there.
  Path copy;
};

/// Fetches, decodes, checks and writes a pack's chunks on all cores. Chunks
/// that an earlier call left whole, in `folder` or in the copy, are not fetched again. Nothing if
/// the source has no such pack. One pack is taken at a time, since it uses most of the memory
/// allowance.
std::optional<Manifest> fetch_pack(const RemotePack& pack, const Path& folder, Fetcher& fetcher,
                                   Reporter& reporter);

}  // namespace tfget::inline fetch
