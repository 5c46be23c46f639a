#include "registry/store/public_tree.hpp"

#include "registry/store/bucket_tree.hpp"
#include "registry/store/folder_tree.hpp"

namespace tfget::inline store {

bool never_changes(std::string_view path) {
  const std::string_view start = cut(path.substr(path.rfind('/') + 1), ".").first;
  return start.size() == 64 || parse_uint(start);
}

const char* content_type_of(std::string_view path) {
  return path.ends_with(".json") ? "application/json" : "application/octet-stream";
}

std::unique_ptr<PublicTree> PublicTree::of(const Path& folder) {
  return of(folder, BucketAddress::of(folder));
}

std::unique_ptr<PublicTree> PublicTree::of(const Path& folder,
                                           const std::optional<BucketAddress>& bucket) {
  if (bucket) {
    return std::make_unique<BucketTree>(*bucket);
  }
  return std::make_unique<FolderTree>(folder);
}

std::string PublicTree::read_needed(std::string_view path, std::uint64_t limit) const {
  auto bytes = read(path, limit);
  if (!bytes) {
    fail(ErrorKind::integrity, "{}/{} is missing", shown(), path);
  }
  return std::move(*bytes);
}

std::string PublicTree::fault_of(std::string_view path, const BlobId& expected) const {
  const auto file = find(path);
  if (!file) {
    return "is missing";
  }
  if (file->size != expected.size) {
    return fmt::format("has {} bytes, not {}", file->size, expected.size);
  }
  Sha256 hash;
  stream(*file, 0, file->size, [&](std::string_view piece) { hash.update(piece); });
  return hash.finish() == expected.sha256 ? "" : "has changed";
}

void PublicTree::write_checked(const BlobId& blob, const Feed& feed) const {
  write_blob(blob, [&](const ByteSink& sink) {
    Sha256 hash;
    feed([&](std::string_view piece) {
      hash.update(piece);
      sink(piece);
    });
    expect_digest("the file being stored", blob.sha256, hash.finish());
  });
}

void PublicTree::put_blob(const BlobId& blob, const ByteSource& content) const {
  if (!fault_of(blob.path(), blob).empty()) {
    write_checked(blob, [&](const ByteSink& sink) { content.stream_all(sink); });
  }
}

void PublicTree::put_blob(const BlobId& blob, const PublicTree& from) const {
  const auto file = from.find(blob.path());
  if (!file) {
    fail(ErrorKind::integrity, "it is missing from {}", from.shown());
  }
  write_checked(blob, [&](const ByteSink& sink) { from.stream(*file, 0, file->size, sink); });
}

void PublicTree::adopt_blob(const BlobId& blob, const Path& file) const {
  put_blob(blob, File::open(file));
}

void PublicTree::copy_out(const StoredFile& file, const Path& to) const {
  File copy = File::create(to);
  stream(file, 0, file.size, [&](std::string_view piece) { copy.write(piece); });
  copy.close();
}

}  // namespace tfget::inline store
