#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "schema/archive/pack/index.hpp"
#include "schema/base/file.hpp"

namespace tfget::inline archive {

/// Decodes a pack's chunks in any order, on any threads, and checks each piece against the
/// manifest's digest.
class PackReader {
 public:
  /// With no `folder`, nothing is written. Otherwise it is to be trusted only once every chunk has
  /// been taken or found to be held: a piece is written as it is hashed.
  PackReader(PackIndex index, std::optional<Path> folder);

  const PackIndex& index() const { return m_index; }
  Manifest release_manifest() { return std::move(m_index.manifest); }

  /// `frame` gives the chunk's bytes. An integrity Error unless they hold exactly its pieces.
  void take(const PackChunk& chunk, const Producer& frame);
  /// The same, from the bytes that `content` gives for each piece.
  void take_pieces(const PackChunk& chunk,
                   const std::function<void(const PackPiece&, const ByteSink&)>& content);
  /// Whether the folder has the chunk's pieces already, from a run that was stopped.
  bool holds(const PackChunk& chunk) const;

  /// How many chunks may be taken at once, if each also needs `more_memory`.
  std::size_t threads(std::uint64_t more_memory = 0) const;
  /// Calls `work` for every chunk, on that many threads.
  void for_each_chunk(const std::function<void(const PackChunk&)>& work) const;

 private:
  std::unique_ptr<FrameDecoder> idle_decoder();

  PackIndex m_index;
  std::optional<Path> m_folder;
  std::mutex m_mutex;
  std::vector<std::unique_ptr<FrameDecoder>> m_idle;
};

/// Checks a whole pack against the promised manifest, and writes its files if given a `folder`.
Manifest read_pack(const ByteSource& pack, const PackPromise& promise,
                   const std::optional<Path>& folder = {});

}  // namespace tfget::inline archive
