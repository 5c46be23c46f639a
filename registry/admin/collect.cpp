#include "registry/admin/collect.hpp"

#include "registry/admin/inventory.hpp"
#include "registry/store/folder_tree.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline admin {
namespace {

/// A file that nothing names yet may belong to a write that is under way.
constexpr Time draft_life = 3600;
constexpr Time upload_life = 2 * one_day;
constexpr Time import_life = 14 * one_day;

/// Counts files, and removes them unless it is a dry run.
class Collector {
 public:
  Collector(Registry& registry, CollectOptions options, Time now)
      : m_registry(&registry), m_options(options), m_now(now) {}

  const Collected& collected() const { return m_collected; }

  void take_uploads() {
    const FolderTree state(m_registry->state_folder());
    take_uploads_in(state);
    if (m_registry->tree().bucket() != nullptr) {
      take_uploads_in(m_registry->tree());
    }
    take_older(state, state.drafts_in(PublicTree::upload_folder), draft_life + 1800);
    take_imports();
  }

  /// With the lock held.
  void take_unlisted(const BlobInventory& inventory) {
    const PublicTree& tree = m_registry->tree();
    const std::set<std::string> current = signed_files(*m_registry);
    auto retired = m_registry->catalog().retired_files();
    for (const auto& [path, filename] : deleted_blobs(*m_registry, inventory, tree)) {
      retired[path] = 0;
    }
    for (const StoredFile& file : lasting_files(tree, Blobs::included)) {
      const Time wanted_until =
          retired.contains(file.path) ? retired[file.path] : file.touched + draft_life;
      if (!current.contains(file.path) && !inventory.blobs().contains(file.path) &&
          (m_now > wanted_until || m_options.at_once) &&
          (retired.contains(file.path) || !tree.is_elsewhere(file.path))) {
        take(tree, file);
      }
    }
    // A bucket tells when a draft was begun, and not when it last grew.
    take_older(tree, tree.drafts(), tree.bucket() != nullptr ? upload_life : draft_life);
  }

 private:
  /// What an import left when it failed, and has not been resumed for.
  void take_imports() {
    const Path root = import_root(m_registry->state_folder());
    for (const Path& entry :
         FileLock::is_held(root / "lock") ? std::vector<Path>() : list_folder(root)) {
      const Time touched = stamp_of(entry).value_or(FileStamp()).mtime_ns / 1'000'000'000;
      if (is_digest_name(entry.stem().string()) &&
          (m_options.at_once || m_now - touched > import_life)) {
        for (const Path& file : is_folder(entry) ? files_under(entry) : std::vector{entry}) {
          ++m_collected.files;
          m_collected.bytes += size_of(file);
        }
        if (!m_options.dry_run) {
          discard(entry);
        }
      }
    }
  }

  void take_uploads_in(const PublicTree& tree) {
    for (const StoredFile& file : tree.list(PublicTree::upload_folder)) {
      if ((is_upload_path(file.path) || is_probe_path(file.path)) &&
          (m_options.at_once || m_now - file.touched > upload_life)) {
        take(tree, file);
      }
    }
  }

  void take_older(const PublicTree& tree, const std::vector<StoredFile>& files, Time life) {
    for (const StoredFile& file : files) {
      if (m_now - file.touched > life) {
        take(tree, file);
      }
    }
  }

  void take(const PublicTree& tree, const StoredFile& file) {
    ++m_collected.files;
    m_collected.bytes += file.size;
    if (!m_options.dry_run) {
      // It fails if the lock has gone with its connection, and others may be listing the file.
      m_registry->catalog().expect_current();
      tree.remove(file);
    }
  }

  Registry* m_registry;
  CollectOptions m_options;
  Time m_now;
  Collected m_collected;
};

}  // namespace

Collected collect_garbage(Registry& registry, const CollectOptions& options, Time now) {
  BlobInventory inventory;
  inventory.update(registry);
  const Registry::Lock held = registry.lock();
  inventory.update(registry);
  if (!inventory.problems().empty()) {
    throw Error(ErrorKind::integrity, "nothing was removed, because the catalogue is damaged",
                "see `tfget registry check`", inventory.problems());
  }
  // After a crash, readers may still be led to files that the catalogue has moved on from.
  const std::int64_t visible = registry.visible_version();
  if (visible > registry.catalog().number("version")) {
    throw Error(ErrorKind::integrity,
                "nothing was removed, because the signed files are newer than the catalogue",
                "the catalogue may be an old copy; see `tfget registry check`");
  }
  if (!options.dry_run && visible != registry.catalog().number("version")) {
    registry.sign_index(now);
  }
  Collector collector(registry, options, now);
  collector.take_unlisted(inventory);
  collector.take_uploads();
  return collector.collected();
}

void collect_expired(Registry& registry, Time now) {
  Collector(registry, {}, now).take_uploads();
  const Registry::Lock held = registry.lock();
  if (registry.visible_version() != registry.catalog().number("version") ||
      !registry.catalog().outdated_targets().empty() ||
      !registry.catalog().unpurged_deletions().empty()) {
    registry.sign_index(now);  // Another writer died part-way.
  }
  for (const auto& path : registry.catalog().take_retired_files(now)) {
    registry.tree().remove({path});
  }
}

}  // namespace tfget::inline admin
