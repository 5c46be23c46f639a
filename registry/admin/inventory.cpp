#include "registry/admin/inventory.hpp"

#include "registry/store/own_names.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline admin {

void BlobInventory::update(Registry& registry) {
  m_blobs.clear();
  for (const auto& project : registry.catalog().projects()) {
    throw_if_interrupted();
    for (const CatalogBuild& row : registry.catalog().builds_of(project)) {
      const auto [uses, is_new] =
          m_read.try_emplace(Digest::of(row.sha256.hex() + row.envelope.dump()));
      try {
        if (is_new) {
          const Statement statement = registry.statement_of(row);
          expect_digest("the catalogue's row", statement.artifact.sha256, row.sha256);
          uses->second = mapped(stored_blobs(statement), [&](const BlobId& blob) {
            return Use{blob,
                       fmt::format("{} {}", statement.build.title(), statement.build.tag.str())};
          });
        }
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::unreachable) {
          throw;
        }
        m_problems.push_back(
            fmt::format("the build {} of {}: {}", row.sha256.short_hex(), project, error.what()));
      }
      for (const Use& use : uses->second) {
        m_blobs[use.blob.path()] = use;
      }
    }
  }
}

std::map<std::string, std::string> deleted_blobs(Registry& registry, const BlobInventory& inventory,
                                                 const PublicTree& tree) {
  std::map<std::string, std::string> named;
  for (const auto& [sha256, deletion] : registry.catalog().deletions()) {
    named[BlobId{sha256}.path()] = deletion.filename;
    for (const Digest& blob : deletion.blobs) {
      named[BlobId{blob}.path()] = deletion.filename;
    }
  }
  const auto held =
      to_set(mapped(named.empty() ? std::vector<StoredFile>() : tree.list(PublicTree::blob_folder),
                    &StoredFile::path));
  std::erase_if(named, [&](const auto& blob) {
    return !held.contains(blob.first) || inventory.blobs().contains(blob.first);
  });
  return named;
}

std::vector<StoredFile> lasting_files(const PublicTree& tree, Blobs blobs) {
  std::vector<StoredFile> files =
      blobs == Blobs::included ? tree.list(PublicTree::blob_folder) : std::vector<StoredFile>();
  for (const char* folder : PublicTree::signed_folders) {
    extend(files, tree.list(folder));
  }
  std::erase_if(files, [](const StoredFile& file) {
    return !is_signed_path(file.path) && !is_blob_path(file.path);
  });
  return files;
}

std::set<std::string> signed_files(Registry& registry) {
  const std::int64_t version = registry.catalog().number("version").value_or(0);
  std::set<std::string> paths{"root.json", PublicTree::timestamp,
                              metadata_path(version, "snapshot"),
                              metadata_path(version, "targets")};
  for (std::int64_t root = registry.root().version(); root > 0; --root) {
    paths.insert(metadata_path(root, "root"));
  }
  for (const auto& [target, file] : registry.catalog().targets()) {
    paths.insert(target_path(target, file.sha256));
  }
  return paths;
}

}  // namespace tfget::inline admin
