#pragma once

#include "registry/store/public_tree.hpp"

namespace tfget::inline store {

class FolderTree final : public PublicTree {
 public:
  explicit FolderTree(Path folder) : m_folder(std::move(folder)) {}

  std::string shown() const override { return m_folder.string(); }
  std::optional<StoredFile> find(std::string_view path) const override;
  std::optional<std::string> read(std::string_view path, std::uint64_t limit) const override;
  void stream(const StoredFile& file, std::uint64_t offset, std::uint64_t length,
              const ByteSink& sink) const override;
  std::unique_ptr<ByteSource> open(std::string_view path) const override;
  std::vector<StoredFile> list(std::string_view start) const override;
  std::vector<StoredFile> drafts() const override;
  /// The temporary files and folders in one folder, each with all that it holds.
  std::vector<StoredFile> drafts_in(std::string_view folder) const;

  void put(std::string_view path, std::string_view bytes) const override;
  bool replace(std::string_view path, std::string_view bytes,
               const std::optional<StoredFile>& seen) const override;
  void remove(const StoredFile& file) const override;
  bool is_elsewhere(std::string_view path) const override;
  void adopt_blob(const BlobId& blob, const Path& file) const override;
  void copy_out(const StoredFile& file, const Path& to) const override;

 private:
  void write_blob(const BlobId& blob, const Feed& feed) const override;

  Path m_folder;
};

}  // namespace tfget::inline store
