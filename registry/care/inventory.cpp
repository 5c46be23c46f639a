#include "registry/care/inventory.hpp"

#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget {

void BlobInventory::update(Registry& registry) {
  for (const auto& project : registry.catalog().projects()) {
    throw_if_interrupted();
    for (const CatalogBuild& row : registry.catalog().builds_of(project)) {
      if (!m_envelopes.insert(Digest::of(row.sha256.hex() + row.envelope.dump())).second) {
        continue;
      }
      try {
        const Statement statement = registry.statement_of(row);
        expect_digest("the catalogue's row", statement.artifact.sha256, row.sha256);
        for (const BlobId& blob : stored_blobs(statement)) {
          m_blobs[blob.path()] = {
              blob, fmt::format("{} {}", statement.build.title(), statement.build.tag.str())};
        }
      } catch (const Error& error) {
        m_problems.push_back(
            fmt::format("the build {} of {}: {}", row.sha256.short_hex(), project, error.what()));
      }
    }
  }
}

std::set<std::string> signed_files(Registry& registry) {
  const std::int64_t version = registry.catalog().number("version").value_or(0);
  std::set<std::string> paths{"root.json", "metadata/timestamp.json",
                              fmt::format("metadata/{}.snapshot.json", version),
                              fmt::format("metadata/{}.targets.json", version)};
  for (const Path& file : list_folder(registry.folder() / "metadata")) {
    if (file.filename().string().ends_with(".root.json")) {
      paths.insert("metadata/" + file.filename().string());
    }
  }
  for (const auto& [target, file] : registry.catalog().targets()) {
    paths.insert(target_path(target, file.sha256));
  }
  return paths;
}

}  // namespace tfget
