#include "schema/archive/pack/writer.hpp"

#include <algorithm>
#include <atomic>

#include "schema/archive/pack/index.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline archive {
namespace {

/// Each takes 60 MB.
constexpr std::size_t most_encoders = 3;
constexpr std::string_view task = "packing";

std::uint64_t write_frame(const PackIndex& index, const PackChunk& chunk, const Path& folder,
                          const Path& path) {
  File frame = File::create(path);
  const auto content = [&](const ByteSink& sink) {
    for (const PackPiece& piece : index.pieces_of(chunk)) {
      File::open(folder / index.file_of(piece).path).stream(piece.offset, piece.size, sink);
    }
  };
  encode_frame(chunk.size, content, [&](std::string_view bytes) { frame.write(bytes); });
  frame.close();
  return frame.size();
}

}  // namespace

Digest write_pack(Manifest manifest, const Path& folder, const Path& pack, Reporter& reporter) {
  PackIndex index = PackIndex::plan(std::move(manifest));
  const std::uint64_t total = sum_of(index.chunks, &PackChunk::size);
  // The head comes first and gives every frame's length, so the frames wait on disk.
  const TempDir frames(pack.parent_path());
  const auto frame_path = [&](std::size_t number) {
    return frames.path() / std::to_string(number);
  };
  std::atomic<std::uint64_t> done = 0;
  parallel_for(
      index.chunks.size(),
      [&](std::size_t number) {
        PackChunk& chunk = index.chunks[number];
        chunk.frame_size = write_frame(index, chunk, folder, frame_path(number));
        reporter.progress(task, done += chunk.size, total);
      },
      std::min(worker_count(), most_encoders));
  reporter.finished(task);

  File file = File::create(pack);
  Sha256 hash;
  const ByteSink append = [&](std::string_view bytes) {
    hash.update(bytes);
    file.write(bytes);
  };
  append(index.head());
  for (std::size_t number = 0; number < index.chunks.size(); ++number) {
    File::open(frame_path(number)).stream(0, index.chunks[number].frame_size, append);
    discard(frame_path(number));
  }
  file.close();
  return hash.finish();
}

}  // namespace tfget::inline archive
