#include "registry/store/folder_tree.hpp"

#include <algorithm>

#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline store {
namespace {

void add_contents(const Path& path, StoredFile& draft) {
  const FileStamp stamp = stamp_of(path).value_or(FileStamp());
  draft.size += stamp.directory ? 0 : stamp.size;
  draft.touched = std::max(draft.touched, stamp.mtime_ns / 1'000'000'000);
  for (const Path& child : stamp.directory ? list_folder(path) : std::vector<Path>()) {
    add_contents(child, draft);
  }
}

}  // namespace

std::optional<StoredFile> FolderTree::find(std::string_view path) const {
  const auto stamp = stamp_of(m_folder / path, Links::followed);
  if (!stamp || !stamp->regular) {
    return std::nullopt;
  }
  return StoredFile{std::string(path), stamp->size, stamp->mtime_ns / 1'000'000'000,
                    fmt::format("{}-{}", stamp->inode, stamp->mtime_ns)};
}

std::optional<std::string> FolderTree::read(std::string_view path, std::uint64_t limit) const {
  return find(path) ? std::optional(read_file(m_folder / path, limit)) : std::nullopt;
}

void FolderTree::stream(const StoredFile& file, std::uint64_t offset, std::uint64_t length,
                        const ByteSink& sink) const {
  File::open(m_folder / file.path).stream(offset, length, sink);
}

std::unique_ptr<ByteSource> FolderTree::open(std::string_view path) const {
  return std::make_unique<File>(File::open(m_folder / path));
}

std::vector<StoredFile> FolderTree::list(std::string_view start) const {
  const std::string folder(start.substr(0, start.rfind('/') + 1));
  std::vector<StoredFile> files;
  for (const Path& entry : list_folder(m_folder / folder)) {
    const std::string name = entry.filename().string();
    if (const std::string path = folder + name; path.starts_with(start) && !is_draft_name(name)) {
      if (auto file = find(path)) {
        files.push_back(std::move(*file));
      }
    }
  }
  return files;
}

std::vector<StoredFile> FolderTree::drafts_in(std::string_view folder) const {
  std::vector<StoredFile> found;
  for (const Path& entry : list_folder(m_folder / folder)) {
    const std::string name = entry.filename().string();
    if (is_draft_name(name)) {
      found.push_back({.path = std::string(folder) + name, .draft = name});
      add_contents(m_folder / found.back().path, found.back());
    }
  }
  return found;
}

std::vector<StoredFile> FolderTree::drafts() const {
  std::vector<StoredFile> found = drafts_in(blob_folder);
  for (const char* folder : signed_folders) {
    extend(found, drafts_in(folder));
  }
  return found;
}

void FolderTree::put(std::string_view path, std::string_view bytes) const {
  write_file(m_folder / path, bytes);
}

bool FolderTree::replace(std::string_view path, std::string_view bytes,
                         const std::optional<StoredFile>& /*seen*/) const {
  put(path, bytes);
  return true;
}

void FolderTree::remove(const StoredFile& file) const {
  if (!file.draft.empty() || is_file(m_folder / file.path)) {
    discard(m_folder / file.path);
  }
}

bool FolderTree::is_elsewhere(std::string_view path) const {
  return is_behind_link(m_folder, path);
}

void FolderTree::adopt_blob(const BlobId& blob, const Path& file) const {
  const Path path = m_folder / blob.path();
  make_directories(path.parent_path());
  File::append_to(file).sync();
  if (!try_hard_link(file, path)) {
    return put_blob(blob, File::open(file));
  }
  sync_directory(path.parent_path());
}

void FolderTree::copy_out(const StoredFile& file, const Path& to) const {
  link_or_copy(m_folder / file.path, to);
}

void FolderTree::write_blob(const BlobId& blob, const Feed& feed) const {
  const Path path = m_folder / blob.path();
  make_directories(path.parent_path());
  const TempDir draft(path.parent_path());
  File file = File::create(draft.path() / "blob");
  feed([&](std::string_view piece) { file.write(piece); });
  file.sync();
  file.close();
  move_path(draft.path() / "blob", path);
  sync_directory(path.parent_path());
}

}  // namespace tfget::inline store
