#include "registry/store/public_tree.hpp"

#include "schema/base/files.hpp"

namespace tfget {

void PublicTree::put(std::string_view path, std::string_view bytes) const {
  write_file(m_folder / path, bytes);
}

void PublicTree::remove(std::string_view path) const {
  discard(m_folder / path);
}

void PublicTree::adopt_blob(const BlobId& blob, const Path& file) const {
  const Path path = m_folder / blob.path();
  make_directories(path.parent_path());
  File::append_to(file).sync();
  if (!try_hard_link(file, path)) {
    return put_blob(blob, File::open(file));
  }
  sync_directory(path.parent_path());
}

void PublicTree::put_blob(const BlobId& blob, const ByteSource& content) const {
  const Path path = m_folder / blob.path();
  if (is_file(path) && digest_of(File::open(path)) == blob.sha256) {
    return;
  }
  make_directories(path.parent_path());
  const TempDir draft(path.parent_path());
  File file = File::create(draft.path() / "blob");
  Sha256 hash;
  content.stream(0, content.size(), [&](std::string_view piece) {
    hash.update(piece);
    file.write(piece);
  });
  expect_digest("the file being stored", blob.sha256, hash.finish());
  file.sync();
  file.close();
  move_path(draft.path() / "blob", path);
  sync_directory(path.parent_path());
}

}  // namespace tfget
