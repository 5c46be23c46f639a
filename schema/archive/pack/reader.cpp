#include "schema/archive/pack/reader.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/part_file.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

/// For all the decoders of one pack together.
constexpr std::uint64_t memory_allowance = 160 * limits::mib;

/// Cuts a chunk's decoded bytes into its pieces.
class Cutter {
 public:
  Cutter(const PackIndex& index, const PackChunk& chunk, const std::optional<Path>& folder)
      : m_index(&index), m_folder(folder ? &*folder : nullptr), m_rest(index.pieces_of(chunk)) {}

  /// Empty files take no bytes, so they are made as soon as their turn comes.
  void take(std::string_view bytes) {
    while (!m_rest.empty() && (!bytes.empty() || m_rest.front().size == 0)) {
      const PackPiece& piece = m_rest.front();
      const std::string_view part = bytes.substr(0, piece.size - m_taken);
      bytes.remove_prefix(part.size());
      m_hash.update(part);
      if (m_folder != nullptr) {
        (m_file ? *m_file : open(piece)).write(part);
      }
      if (m_taken += part.size(); m_taken == piece.size) {
        finish(piece);
      }
    }
  }

 private:
  PartFile& open(const PackPiece& piece) {
    const ManifestFile& file = m_index->file_of(piece);
    if (const auto parent = std::string_view(file.path).substr(0, file.path.rfind('/') + 1);
        parent != m_parent) {
      make_directories(*m_folder / parent);
      m_parent = parent;
    }
    return m_file.emplace(*m_folder / file.path,
                          file.executable ? FileMode::executable : FileMode::plain, piece.offset,
                          piece.size);
  }

  void finish(const PackPiece& piece) {
    if (const Digest digest = m_hash.finish(); digest != m_index->digest_of(piece)) {
      expect_digest(quoted_input(m_index->file_of(piece).path), m_index->digest_of(piece), digest);
    }
    if (m_file) {
      m_file->close();
      m_file.reset();
    }
    m_taken = 0;
    m_rest = m_rest.subspan(1);
  }

  const PackIndex* m_index;
  const Path* m_folder;
  std::span<const PackPiece> m_rest;
  std::uint64_t m_taken = 0;
  Sha256 m_hash;
  std::optional<PartFile> m_file;
  std::string_view m_parent;
};

/// Removes what no unfinished run can have left, since writing a piece would not mend it.
void clear_strays(const Manifest& manifest, const Path& folder) {
  for (const ManifestFile& file : manifest.files) {
    if (const auto stamp = stamp_of(folder / file.path);
        stamp && (!stamp->regular || stamp->size > file.size ||
                  stamp->executable == !file.executable || !file.link.empty())) {
      discard(folder / file.path);
    }
  }
}

}  // namespace

PackReader::PackReader(PackIndex index, std::optional<Path> folder)
    : m_index(std::move(index)), m_folder(std::move(folder)) {
  if (m_folder && is_folder(*m_folder)) {
    clear_strays(m_index.manifest, *m_folder);
  } else if (m_folder) {
    make_directories(*m_folder);
  }
}

std::unique_ptr<FrameDecoder> PackReader::idle_decoder() {
  const std::scoped_lock lock(m_mutex);
  if (m_idle.empty()) {
    return std::make_unique<FrameDecoder>();
  }
  auto decoder = std::move(m_idle.back());
  m_idle.pop_back();
  return decoder;
}

void PackReader::take(const PackChunk& chunk, const Producer& frame) {
  auto decoder = idle_decoder();
  Cutter cutter(m_index, chunk, m_folder);
  decoder->decode(chunk.size, frame, [&](std::string_view bytes) { cutter.take(bytes); });
  const std::scoped_lock lock(m_mutex);
  m_idle.push_back(std::move(decoder));
}

void PackReader::take_pieces(
    const PackChunk& chunk, const std::function<void(const PackPiece&, const ByteSink&)>& content) {
  Cutter cutter(m_index, chunk, m_folder);
  for (const PackPiece& piece : m_index.pieces_of(chunk)) {
    if (piece.size > 0) {
      content(piece, [&](std::string_view bytes) { cutter.take(bytes); });
    }
  }
  cutter.take({});
}

bool PackReader::holds(const PackChunk& chunk) const {
  return std::ranges::all_of(m_index.pieces_of(chunk), [&](const PackPiece& piece) {
    const Path path = m_folder.value() / m_index.file_of(piece).path;
    if (const auto stamp = stamp_of(path); !stamp || stamp->size < piece.offset + piece.size) {
      return false;
    }
    Sha256 hash;
    File::open(path).stream(piece.offset, piece.size,
                            [&](std::string_view bytes) { hash.update(bytes); });
    return hash.finish() == m_index.digest_of(piece);
  });
}

std::size_t PackReader::threads(std::uint64_t more_memory) const {
  std::uint64_t largest = limits::mib;
  for (const PackChunk& chunk : m_index.chunks) {
    largest = std::max(largest, chunk.size);
  }
  // With one core, a second thread still works while the first waits for the network.
  return std::clamp<std::size_t>(memory_allowance / (largest + more_memory), 1,
                                 std::max<std::size_t>(worker_count(), 2));
}

void PackReader::for_each_chunk(const std::function<void(const PackChunk&)>& work) const {
  // Writes to one file take turns in the kernel, so neighbours in time are far apart in the pack.
  const std::size_t lanes = threads();
  const std::size_t length = (m_index.chunks.size() + lanes - 1) / lanes;
  parallel_for(
      lanes * length,
      [&](std::size_t turn) {
        if (const auto number = turn % lanes * length + turn / lanes;
            number < m_index.chunks.size()) {
          work(m_index.chunks[number]);
        }
      },
      lanes);
}

Manifest read_pack(const ByteSource& pack, const PackPromise& promise,
                   const std::optional<Path>& folder) {
  if (pack.size() != promise.size) {
    fail(ErrorKind::integrity, "it has {} bytes, not the signed size of {}", pack.size(),
         promise.size);
  }
  const auto preamble = pack.read_start(PackIndex::preamble_size);
  PackReader reader(
      PackIndex::parse(pack.read(0, PackIndex::head_size(preamble, promise)), promise), folder);
  reader.for_each_chunk([&](const PackChunk& chunk) {
    reader.take(chunk, [&](const ByteSink& sink) {
      pack.stream(chunk.frame_offset, chunk.frame_size, sink);
    });
  });
  return reader.release_manifest();
}

}  // namespace tfget::inline archive
