#include "client/fetch/known_pieces.hpp"

#include <algorithm>

#include "registry/read/registry_reader.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline fetch {
namespace {

/// Gives each piece's digest, its file and its offset there.
template <class Visit>
void for_each_piece(const Manifest& manifest, Visit visit) {
  for (const ManifestFile& file : manifest.files) {
    if (file.blocks.empty() && file.link.empty()) {
      visit(file.sha256, file, std::uint64_t{0});
    }
    for (std::size_t block = 0; block < file.blocks.size(); ++block) {
      visit(file.blocks[block], file, block * Manifest::block_size);
    }
  }
}

std::uint64_t bytes_shared(const Manifest& wanted, const Manifest& held) {
  std::set<Digest> digests;
  for_each_piece(held, [&](const Digest& digest, auto&&...) { digests.insert(digest); });
  std::uint64_t bytes = 0;
  for_each_piece(wanted, [&](const Digest& digest, const ManifestFile& file, std::uint64_t offset) {
    bytes += digests.contains(digest) ? std::min(Manifest::block_size, file.size - offset) : 0;
  });
  return bytes;
}

}  // namespace

KnownPieces::KnownPieces(std::shared_ptr<const Unpacked> build) : m_build(std::move(build)) {
  for_each_piece(m_build->manifest,
                 [&](const Digest& digest, const ManifestFile& file, std::uint64_t offset) {
                   m_places.try_emplace(digest, &file, offset);
                 });
}

KnownPieces KnownPieces::nearest_to(const Candidate& candidate, const Cache& cache) {
  const Statement& own = candidate.listed.value().statement();
  std::optional<Manifest> wanted;
  std::pair<std::uint64_t, Digest> best;
  for (const ListedBuild& other :
       candidate.file.url.is_file()
           ? std::vector<ListedBuild>()
           : candidate.registry->builds_of(own.build.name, Distrusted::kept)) {
    for (const Digest& key :
         {other.statement().manifest.sha256, other.statement().artifact.sha256}) {
      const auto held = other.statement().artifact.sha256 != own.artifact.sha256
                            ? cache.manifest_of(key)
                            : std::nullopt;
      if (held && !wanted) {
        wanted = Manifest::parse(candidate.registry->read(own.manifest), "the signed manifest");
      }
      best = held ? std::max(best, {bytes_shared(*wanted, *held), key}) : best;
    }
  }
  if (!wanted || best.first < sum_of(wanted->files, &ManifestFile::size) / 4) {
    return {};
  }
  // Waiting for its lock could deadlock with a run that holds it and wants this build's.
  if (FileLock::is_held(cache.lock_path(best.second))) {
    return {};
  }
  const FileLock lock(cache.lock_path(best.second));
  auto build = cache.find(best.second);
  return build ? KnownPieces(std::move(build)) : KnownPieces();
}

bool KnownPieces::covers(const PackIndex& index, const PackChunk& chunk) const {
  return !empty() && std::ranges::all_of(index.pieces_of(chunk), [&](const PackPiece& piece) {
    return piece.size == 0 || m_places.contains(index.digest_of(piece));
  });
}

void KnownPieces::read(const Digest& piece, std::uint64_t size, const ByteSink& sink) const {
  const auto& [file, offset] = m_places.at(piece);
  File::open(m_build->folder / file->path).stream(offset, size, sink);
}

}  // namespace tfget::inline fetch
