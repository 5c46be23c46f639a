#pragma once

#include <span>
#include <string>
#include <vector>

#include "schema/archive/pack/frame.hpp"
#include "schema/model/manifest.hpp"

// A pack holds an artifact's files as zstd frames that decode independently. Format 1, with
// little-endian numbers of 32 bits:
//
//   "TFGETPAK", the format, the number of chunks, the length of the manifest's frame
//   for each chunk: its number of pieces, the length of its frame
//   the manifest's text, as a frame
//   each chunk's pieces, joined, as a frame
//
// The pieces are what the manifest has digests for, in its order: each file of up to one block, and
// each block of a larger file. So a pack has no names, sizes or digests of its own to be trusted,
// and each byte is hashed once.

namespace tfget::inline archive {

struct PackPiece {
  std::size_t file = 0;      ///< Its place in the manifest.
  std::uint64_t offset = 0;  ///< In that file.
  std::uint64_t size = 0;
};

struct PackChunk {
  std::size_t first_piece = 0;
  std::size_t piece_count = 0;
  std::uint64_t size = 0;  ///< Of its pieces together; at most `frame_window`.
  std::uint64_t frame_offset = 0;
  std::uint64_t frame_size = 0;
};

/// What a signature says of a pack.
struct PackPromise {
  std::uint64_t size = 0;
  Digest manifest_sha256;
  std::uint64_t manifest_size = 0;
};

/// A pack in a format that is newer than this program.
class NewerPack : public Error {
 public:
  explicit NewerPack(std::uint32_t format);
};

/// All that a pack says before its chunks. A fault in it is an integrity Error.
struct PackIndex {
  static constexpr std::size_t preamble_size = 20;

  Manifest manifest;
  std::vector<PackPiece> pieces;
  std::vector<PackChunk> chunks;

  /// Divides the files into chunks, whose frames are yet to be made.
  static PackIndex plan(Manifest manifest);
  /// The bytes before the first chunk, once each chunk's `frame_size` is known.
  std::string head() const;

  /// The length of the head, which is bounded, from its first `preamble_size` bytes.
  static std::uint64_t head_size(std::string_view preamble, const PackPromise& promise);
  /// The manifest is checked against its digest before it is parsed, and its files are held to
  /// the rules of an archive's.
  static PackIndex parse(std::string_view head, const PackPromise& promise);

  std::span<const PackPiece> pieces_of(const PackChunk& chunk) const {
    return std::span(pieces).subspan(chunk.first_piece, chunk.piece_count);
  }
  const ManifestFile& file_of(const PackPiece& piece) const { return manifest.files[piece.file]; }
  const Digest& digest_of(const PackPiece& piece) const;
};

}  // namespace tfget::inline archive
