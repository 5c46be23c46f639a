#include "schema/archive/pack/index.hpp"

#include <algorithm>

#include "schema/archive/library_archive.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

constexpr std::string_view magic = "TFGETPAK";
constexpr std::uint32_t current_format = 1;
constexpr std::size_t row_size = 8;
constexpr std::uint32_t most_chunks = 32'768;
/// A small artifact is cut finer, so that it still has work for several cores.
constexpr std::uint64_t wanted_chunks = 16;

/// More than zstd needs for bytes that do not compress.
std::uint64_t longest_frame(std::uint64_t size) {
  return size + size / 128 + limits::kib;
}

void check_files(const std::vector<ManifestFile>& files) {
  if (files.size() > limits::archive_entries) {
    fail(ErrorKind::integrity, "it lists more than the limit of {} files", limits::archive_entries);
  }
  if (std::ranges::adjacent_find(files, std::greater_equal(), &ManifestFile::path) != files.end()) {
    fail(ErrorKind::integrity, "its files are out of order, or one is listed twice");
  }
  std::uint64_t total = 0;
  for (const ManifestFile& file : files) {
    const std::string folder = file.path + "/";
    if (const auto inside = std::ranges::lower_bound(files, folder, {}, &ManifestFile::path);
        inside != files.end() && inside->path.starts_with(folder)) {
      fail(ErrorKind::integrity, "{} is both a file and a folder", quoted_input(file.path));
    }
    if (!file.link.empty()) {
      check_archive_link(file.path, file.link);
    }
    if (file.size > limits::unpacked - total) {
      fail(ErrorKind::integrity, "it unpacks to more than the limit of {}",
           human_size(limits::unpacked));
    }
    total += file.size;
  }
}

PackIndex without_chunks(Manifest manifest) {
  check_files(manifest.files);
  PackIndex index{std::move(manifest)};
  for (std::size_t number = 0; number < index.manifest.files.size(); ++number) {
    const ManifestFile& file = index.manifest.files[number];
    const std::size_t count = file.link.empty() ? std::max<std::size_t>(file.blocks.size(), 1) : 0;
    for (std::size_t block = 0; block < count; ++block) {
      const std::uint64_t offset = block * Manifest::block_size;
      index.pieces.push_back({number, offset, std::min(Manifest::block_size, file.size - offset)});
    }
  }
  return index;
}

Manifest decode_manifest(std::string_view frame, const PackPromise& promise) {
  std::string text;
  FrameDecoder().decode(
      std::min(promise.manifest_size, limits::manifest), [&](const ByteSink& sink) { sink(frame); },
      [&](std::string_view bytes) { text += bytes; });
  expect_digest("its manifest", promise.manifest_sha256, Digest::of(text));
  return Manifest::parse(text, "its manifest");
}

void read_chunks(PackIndex& index, std::string_view table, std::uint64_t offset,
                 const PackPromise& promise) {
  std::size_t next_piece = 0;
  for (; !table.empty(); table.remove_prefix(row_size)) {
    PackChunk chunk{next_piece, le32(table, 0), 0, offset, le32(table, 4)};
    if (chunk.piece_count == 0 || chunk.piece_count > index.pieces.size() - next_piece) {
      fail(ErrorKind::integrity, "its chunks do not match the files in its manifest");
    }
    chunk.size = sum_of(index.pieces_of(chunk), &PackPiece::size);
    if (chunk.size > frame_window || chunk.frame_size == 0 ||
        chunk.frame_size > longest_frame(chunk.size)) {
      fail(ErrorKind::integrity,
           "a chunk holds more than the limit of {}, or states a wrong length",
           human_size(frame_window));
    }
    next_piece += chunk.piece_count;
    offset += chunk.frame_size;
    index.chunks.push_back(chunk);
  }
  if (next_piece != index.pieces.size() || offset != promise.size) {
    fail(ErrorKind::integrity, "its chunks do not add up to its manifest and its signed size");
  }
}

}  // namespace

NewerPack::NewerPack(std::uint32_t format)
    : Error(ErrorKind::integrity,
            fmt::format("it has format {}, and this tfget reads only {}", format, current_format),
            "upgrade tfget") {}

PackIndex PackIndex::plan(Manifest manifest) {
  PackIndex index = without_chunks(std::move(manifest));
  const std::uint64_t total = sum_of(index.pieces, &PackPiece::size);
  const std::uint64_t room = std::clamp(total / wanted_chunks, Manifest::block_size, frame_window);
  for (std::size_t number = 0; number < index.pieces.size(); ++number) {
    const std::uint64_t size = index.pieces[number].size;
    if (index.chunks.empty() || index.chunks.back().size + size > room) {
      index.chunks.push_back({.first_piece = number});
    }
    ++index.chunks.back().piece_count;
    index.chunks.back().size += size;
  }
  return index;
}

std::string PackIndex::head() const {
  const std::string text = manifest.str();
  std::string frame;
  encode_frame(
      text.size(), [&](const ByteSink& sink) { sink(text); },
      [&](std::string_view bytes) { frame += bytes; });
  std::string bytes(magic);
  bytes += to_little_endian(4, {current_format, chunks.size(), frame.size()});
  for (const PackChunk& chunk : chunks) {
    bytes += to_little_endian(4, {chunk.piece_count, chunk.frame_size});
  }
  return bytes + frame;
}

std::uint64_t PackIndex::head_size(std::string_view preamble, const PackPromise& promise) {
  if (preamble.size() < preamble_size || !preamble.starts_with(magic) || le32(preamble, 8) == 0) {
    fail(ErrorKind::integrity, "it is not a pack");
  }
  if (le32(preamble, 8) > current_format) {
    throw NewerPack(le32(preamble, 8));
  }
  const std::uint64_t count = le32(preamble, 12);
  const std::uint64_t frame_size = le32(preamble, 16);
  const std::uint64_t size = preamble_size + count * row_size + frame_size;
  if (count > most_chunks || frame_size == 0 || size > promise.size ||
      frame_size > longest_frame(std::min(promise.manifest_size, limits::manifest))) {
    fail(ErrorKind::integrity,
         "its header states a wrong length, or lists more than the limit of {} chunks",
         most_chunks);
  }
  return size;
}

PackIndex PackIndex::parse(std::string_view head, const PackPromise& promise) {
  if (head.size() != head_size(head, promise)) {
    fail(ErrorKind::integrity, "its header is cut short");
  }
  const std::string_view table = head.substr(preamble_size, le32(head, 12) * row_size);
  try {
    PackIndex index =
        without_chunks(decode_manifest(head.substr(preamble_size + table.size()), promise));
    read_chunks(index, table, head.size(), promise);
    return index;
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage ? error.as(ErrorKind::integrity) : error;
  }
}

const Digest& PackIndex::digest_of(const PackPiece& piece) const {
  const ManifestFile& file = file_of(piece);
  return file.blocks.empty() ? file.sha256 : file.blocks[piece.offset / Manifest::block_size];
}

}  // namespace tfget::inline archive
