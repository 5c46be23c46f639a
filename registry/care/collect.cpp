#include "registry/care/collect.hpp"

#include "registry/care/inventory.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

/// A file that nothing names yet may belong to a write that is under way.
constexpr Time draft_life = 3600;
constexpr Time upload_life = 2 * one_day;

/// A file, or a temporary folder with all that it holds.
struct Item {
  Path path;
  std::uint64_t bytes = 0;
  Time touched = 0;
};

Item item_at(const Path& path) {
  const FileStamp stamp = stamp_of(path).value_or(FileStamp());
  Item item{path, stamp.directory ? 0 : stamp.size, stamp.mtime_ns / 1'000'000'000};
  for (const Path& child : stamp.directory ? list_folder(path) : std::vector<Path>()) {
    const Item inner = item_at(child);
    item.bytes += inner.bytes;
    item.touched = std::max(item.touched, inner.touched);
  }
  return item;
}

bool is_draft(const Path& path) {
  const std::string name = path.filename().string();
  return name.starts_with(".tmp-") || name.starts_with("tfget-tmp-");
}

std::vector<Item> stale_uploads(const Registry& registry, bool at_once, Time now) {
  std::vector<Item> items;
  for (const Path& path : list_folder(registry.state_folder() / "uploads")) {
    const Time life = is_draft(path) ? draft_life + 1800 : (at_once ? -1 : upload_life);
    if (Item item = item_at(path); now - item.touched > life) {
      items.push_back(std::move(item));
    }
  }
  return items;
}

std::vector<Item> unlisted_files(Registry& registry, const BlobInventory& inventory, bool at_once,
                                 Time now) {
  const std::set<std::string> current = signed_files(registry);
  auto retired = registry.catalog().retired_files();
  std::vector<Item> items;
  for (const std::string folder : {"metadata/", "targets/", "targets/projects/", "blobs/sha256/"}) {
    for (const Path& path : list_folder(registry.folder() / folder)) {
      const std::string name = folder + path.filename().string();
      if (current.contains(name) || inventory.blobs().contains(name) ||
          (is_folder(path) && !is_draft(path))) {
        continue;
      }
      Item item = item_at(path);
      const Time wanted_until = retired.contains(name) ? retired[name] : item.touched + draft_life;
      if (now > wanted_until || (at_once && !is_draft(path))) {
        items.push_back(std::move(item));
      }
    }
  }
  return items;
}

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
  const Json timestamp = read_json(registry.folder() / "metadata/timestamp.json");
  const std::int64_t visible = timestamp.view()["signed"]["version"].integer();
  if (visible > registry.catalog().number("version")) {
    throw Error(ErrorKind::integrity,
                "nothing was removed, because the folder is newer than the catalogue",
                "the state folder may be an old copy; see `tfget registry check`");
  }
  if (!options.dry_run && visible != registry.catalog().number("version")) {
    registry.sign_index(now);
  }
  Collected collected;
  for (const auto& items : {unlisted_files(registry, inventory, options.at_once, now),
                            stale_uploads(registry, options.at_once, now)}) {
    for (const Item& item : items) {
      ++collected.files;
      collected.bytes += item.bytes;
      if (!options.dry_run) {
        discard(item.path);
      }
    }
  }
  return collected;
}

void collect_expired(Registry& registry, Time now) {
  for (const Item& item : stale_uploads(registry, false, now)) {
    discard(item.path);
  }
  const Registry::Lock held = registry.lock();
  const Json timestamp = read_json(registry.folder() / "metadata/timestamp.json");
  if (timestamp.view()["signed"]["version"].integer() != registry.catalog().number("version") ||
      !registry.catalog().outdated_targets().empty()) {
    registry.sign_index(now);  // Another writer died part-way.
  }
  for (const auto& path : registry.catalog().take_retired_files(now)) {
    registry.tree().remove(path);
  }
}

}  // namespace tfget
