#pragma once

#include <map>

#include "client/cache/cache.hpp"
#include "schema/archive/pack/index.hpp"

namespace tfget::inline fetch {

/// The files and blocks of a cached build, which another build's pack need not bring again.
class KnownPieces {
 public:
  KnownPieces() = default;
  explicit KnownPieces(std::shared_ptr<const Unpacked> build);

  /// Those of the cached build of the candidate's project that has the most of its bytes, if that
  /// is enough to be worth it.
  static KnownPieces nearest_to(const Candidate& candidate, const Cache& cache);

  bool empty() const { return m_places.empty(); }
  bool covers(const PackIndex& index, const PackChunk& chunk) const;
  void read(const Digest& piece, std::uint64_t size, const ByteSink& sink) const;

 private:
  std::shared_ptr<const Unpacked> m_build;
  std::map<Digest, std::pair<const ManifestFile*, std::uint64_t>> m_places;
};

}  // namespace tfget::inline fetch
