// Removing builds for good.

#include <algorithm>

#include "registry/publish/registry.hpp"
#include "registry/store/folder_tree.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline publish {
namespace {

/// Unfinished uploads of the same bytes, by any sender.
void remove_uploads_of(const Deletions& deletions, const PublicTree& tree) {
  for (const StoredFile& file : tree.list(PublicTree::upload_folder)) {
    const auto holds_it = [&](const Digest& blob) { return contains(file.path, blob.hex()); };
    if (is_upload_path(file.path) && std::ranges::any_of(deletions, [&](const auto& deletion) {
          return holds_it(deletion.first) || std::ranges::any_of(deletion.second.blobs, holds_it);
        })) {
      tree.remove(file);
    }
  }
}

}  // namespace

std::set<Digest> Registry::unshared_blobs(const std::vector<Statement>& statements) {
  std::set<Digest> going;
  std::set<Digest> blobs;
  std::set<std::string> projects;
  for (const Statement& statement : statements) {
    going.insert(statement.artifact.sha256);
    for (const BlobId& blob : stored_blobs(statement)) {
      blobs.insert(blob.sha256);
    }
    // A wheel's files name its project, but a library's may be published under any name.
    projects.merge(to_set(statement.build.tag.needs_python() ? Strings{statement.build.name}
                                                             : m_catalog.projects()));
  }
  for (const std::string& project : projects) {
    for (const CatalogBuild& row : m_catalog.builds_of(project)) {
      for (const BlobId& blob :
           going.contains(row.sha256) ? std::vector<BlobId>() : stored_blobs(statement_of(row))) {
        blobs.erase(blob.sha256);
      }
    }
  }
  std::erase_if(blobs, [&](const Digest& blob) { return going.contains(blob); });
  return blobs;
}

Deletions Registry::delete_builds(const std::vector<Digest>& builds, const std::string& reason,
                                  bool is_routine, Time now) {
  check_reason(reason);
  const Lock held = lock();
  std::vector<CatalogBuild> rows;
  for (const Digest& sha256 : builds) {
    extend(rows, m_catalog.find_builds(sha256.hex()));
  }
  const auto statements = mapped(rows, [&](const CatalogBuild& row) { return statement_of(row); });
  const std::set<Digest> unshared = unshared_blobs(statements);
  Deletions deletions;
  auto change = m_catalog.transaction();
  RegistryPolicy policy = m_catalog.policy();
  const auto indexes = m_catalog.targets();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const CatalogBuild& row = rows[index];
    const auto blobs = filtered(mapped(stored_blobs(statements[index]), &BlobId::sha256),
                                [&](const Digest& blob) { return unshared.contains(blob); });
    deletions[row.sha256] = {row.project, statements[index].filename, now,  reason,
                             is_routine,  row.listing.yanked,         blobs};
    m_catalog.remove_build(row.sha256);
    m_catalog.add_deletion(row.sha256, deletions[row.sha256]);
    record(now, "delete", statements[index].build.title(), reason, row.sha256.hex());
    if (m_catalog.holds(row.project)) {
      continue;
    }
    if (const auto file = lookup(indexes, project_target(row.project))) {
      m_catalog.retire_file(target_path(project_target(row.project), file->sha256),
                            now + index_grace);
    }
    // Or a stranger's project of that name would take its place.
    if (!policy.shares(row.project) && !policy.denies(row.project)) {
      policy.denied.insert(row.project);
      m_catalog.set_policy(policy);
      record(now, "policy", row.project,
             "denied to the upstream, since its last build was deleted");
    }
  }
  change.commit();
  sign_index(now);
  return deletions;
}

Deletions Registry::forget_deletion(const std::string& hex, Time now) {
  const Lock held = lock();
  finish_deletions(now);
  Deletions found = m_catalog.deletions();
  std::erase_if(found,
                [&](const auto& deletion) { return !deletion.first.hex().starts_with(hex); });
  if (found.size() != 1) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} a digest that starts with {}",
                    found.empty() ? "no deleted build has" : "several deleted builds have", hex),
        "`tfget registry audit` shows the deletions");
  }
  const auto& [sha256, deletion] = *found.begin();
  auto change = m_catalog.transaction();
  m_catalog.remove_deletion(sha256);
  record(now, "undelete", deletion.filename, "it may be published again", sha256.hex());
  change.commit();
  sign_index(now);
  return found;
}

void Registry::finish_deletions(Time now) {
  if (!m_catalog.unpurged_deletions().empty()) {
    sign_index(now);
  }
}

void Registry::purge_deleted() {
  const Deletions deletions = m_catalog.unpurged_deletions();
  if (deletions.empty()) {
    return;
  }
  remove_uploads_of(deletions, FolderTree(m_state));
  if (m_tree->bucket() != nullptr) {
    remove_uploads_of(deletions, *m_tree);
  }
  for (const auto& [sha256, deletion] : deletions) {
    std::vector<Digest> blobs = deletion.blobs;
    blobs.push_back(sha256);
    for (const Digest& blob : blobs) {
      m_tree->remove({BlobId{blob}.path()});
      if (m_tree->find(BlobId{blob}.path())) {
        fail(ErrorKind::failure, "cannot remove {}/{}, of the deleted {}", m_tree->shown(),
             BlobId{blob}.path(), deletion.filename);
      }
    }
    for (const Path& upstream : list_folder(upstream_root(m_state))) {
      discard(upstream / "files" / deletion.project / sha256.hex());
    }
    discard(import_root(m_state) / sha256.hex());
    // Its statement has its metadata, so the earlier indexes cannot be left to age.
    for (const auto& [path, until] : m_catalog.retired_files()) {
      if (deletion.may_be_in_index(path)) {
        m_tree->remove({path});
      }
    }
    m_catalog.mark_purged(sha256);
  }
  m_catalog.database().scrub();
}

}  // namespace tfget::inline publish
