#include "registry/admin/backup.hpp"

#include "registry/admin/members.hpp"
#include "registry/publish/unfinished.hpp"
#include "registry/store/catalog_copy.hpp"
#include "registry/store/folder_tree.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline admin {
namespace {

constexpr int backup_format = 1;

void make_private(const Path& folder) {
  make_directories(folder);
  keep_private(folder);
}

/// The first root never changes, so it tells one registry from another.
std::string identity_of(Registry& registry) {
  return Digest::of(registry.catalog().roots().front()).hex();
}

void copy_secrets(const Path& from, const Path& to) {
  for (const Path& file : list_folder(from)) {
    is_folder(file)
        ? copy_secrets(file, to / file.filename())
        : write_file(to / file.filename(), read_file(file, limits::text_file), FileMode::secret);
  }
}

void copy_to_sqlite(Catalog& from, const Path& file) {
  Catalog copy(open_sqlite(file), "");
  const auto reading = from.transaction();
  auto writing = copy.transaction();
  copy_catalog(from.database(), copy.database());
  copy.set_bucket_id("");
  writing.commit();
}

/// Blobs go first and the catalogue last, so that the copy never lists what it lacks.
Copied copy_registry(Registry& registry, const Path& folder, const Path& state,
                     Reporter& reporter) {
  const FolderTree tree(folder);
  if (is_private(registry)) {
    mark_private(folder);
  }
  Copied copied;
  BlobInventory inventory;
  inventory.update(registry);
  copy_blobs(registry, inventory, tree, copied, reporter);
  make_private(state);
  const TempDir draft(state);
  std::set<std::string> paths;
  std::map<std::string, std::string> changing;
  {
    // The last blobs are copied under the lock, or a build that this moment lists could be deleted.
    const Registry::Lock held = registry.lock();
    inventory.update(registry);
    copy_blobs(registry, inventory, tree, copied, reporter);
    paths = signed_files(registry);
    copy_to_sqlite(registry.catalog(), draft.path() / "catalog.sqlite");
    registry.keys().gather();
    copy_secrets(registry.state_folder() / "keys", draft.path() / "keys");
    for (const char* path : {PublicTree::timestamp, "root.json"}) {
      changing[path] = registry.tree().read_needed(path, limits::tuf_root);
    }
  }
  // Superseded files stay a while for readers, and a restore writes them all afresh in any case.
  copy_signed_files(paths, registry.tree(), tree);

  File::append_to(draft.path() / "catalog.sqlite").sync();
  for (const char* leftover : {"catalog.sqlite-wal", "catalog.sqlite-shm"}) {
    discard(state / leftover);
  }
  copy_secrets(draft.path() / "keys", state / "keys");
  move_path(draft.path() / "catalog.sqlite", state / "catalog.sqlite");
  sync_directory(state);
  for (const auto& [path, bytes] : changing) {
    tree.put(path, bytes);
  }
  for (const StoredFile& file : lasting_files(tree, Blobs::left_out)) {
    if (!paths.contains(file.path) && !tree.is_elsewhere(file.path)) {
      tree.remove(file);
    }
  }
  remove_deleted_blobs(registry, inventory, tree);
  return copied;
}

Json read_label(const Path& backup) {
  if (!is_file(backup / "backup.json")) {
    fail(ErrorKind::usage, "{} is not a backup: it has no backup.json", backup.string());
  }
  Json label = read_json(backup / "backup.json");
  label.view().expect_format(backup_format);
  return label;
}

/// Both must be empty, unless a restore of the same registry was cut short there.
void expect_room_for(const std::string& first_root, const Path& folder, const Path& state) {
  const auto begun = UnfinishedRegistry::read(state, UnfinishedRegistry::Work::restore);
  const bool resumes = begun && begun->first_root == first_root;
  const bool is_free = resumes ? begun->accounts_for(folder) : holds_only_drafts(folder);
  if (!is_free || (!resumes && !is_blank_state(state))) {
    throw Error(ErrorKind::usage,
                fmt::format("{} exists, and a restore overwrites nothing",
                            (is_free ? state : folder).string()),
                "move it away first, or name a new directory");
  }
}

Copied copy_back(const Path& backup, const Path& folder, const Path& state, Reporter& reporter) {
  // Opening a catalogue writes beside it, and the backup may be on a disk that is only read.
  const TempDir scratch(state);
  copy_secrets(backup / "registry.state/keys", scratch.path() / "keys");
  for (const char* name : {"catalog.sqlite", "catalog.sqlite-wal"}) {
    if (const Path file = backup / "registry.state" / name; is_file(file)) {
      copy_contents(file, scratch.path() / name, FileMode::secret);
    }
  }
  if (!is_file(scratch.path() / "catalog.sqlite")) {
    fail(ErrorKind::integrity, "the backup {} has lost its catalogue", backup.string());
  }
  Registry source = Registry::open(backup / "registry", scratch.path());
  return copy_registry(source, folder, state, reporter);
}

void sign_restored(const Path& folder, Time taken, Time now) {
  Registry restored = Registry::open(folder, {}, Registry::Purpose::restore);
  set_private(restored, is_private(restored), now);
  restored.record(now, "restore", "the backup of " + format_time(taken));
  restored.renew(std::nullopt, now);
}

}  // namespace

BackupCopy back_up(Registry& registry, const Path& backup, Reporter& reporter, Time now) {
  if (is_within(real_path(backup), real_path(registry.folder()))) {
    fail(ErrorKind::usage,
         "a backup holds private keys, so it may not be inside the public directory {}",
         registry.folder().string());
  }
  if (is_within(real_path(backup), real_path(registry.state_folder()))) {
    fail(ErrorKind::usage, "a backup may not be inside the state directory {}, which it copies",
         registry.state_folder().string());
  }
  Json label = Json::object(
      {{"format", backup_format}, {"registry", identity_of(registry)}, {"taken", nullptr}});
  if (holds_only_drafts(backup)) {
    make_private(backup);
    write_file(backup / "backup.json", label.pretty());
  } else if (const Json earlier = read_label(backup);
             earlier.view()["registry"].str() != identity_of(registry)) {
    fail(ErrorKind::usage, "{} is the backup of another registry", backup.string());
  }
  const FileLock alone(backup / "lock");
  for (const char* inner : {".", "registry.state", "registry/blobs/sha256"}) {
    if (!is_behind_link(backup, inner)) {
      discard_drafts(backup / inner);
    }
  }
  const BackupCopy copied{copy_registry(registry, normal_path(backup) / "registry",
                                        normal_path(backup) / "registry.state", reporter),
                          now};
  write_file(backup / "backup.json", label.set("taken", format_time(now)).pretty());
  return copied;
}

BackupCopy restore(const Path& backup, const Path& folder, Reporter& reporter, Time now) {
  const Json label = read_label(backup);
  const auto taken = parse_time(label.view()["taken"].str_or());
  if (!taken) {
    fail(ErrorKind::usage,
         "the backup {} was interrupted before it was complete, so it cannot be restored",
         backup.string());
  }
  const Path state = normal_path(folder).string() + ".state";
  const std::string first_root =
      FolderTree(backup / "registry").read_needed(metadata_path(1, "root"), limits::tuf_root);
  expect_room_for(first_root, folder, state);
  const FileLock alone(making_lock(state));
  expect_room_for(first_root, folder, state);  // Another command may have filled it meanwhile.
  keep_private(state);
  discard_drafts(state);
  discard_drafts(folder / PublicTree::blob_folder);
  UnfinishedRegistry{UnfinishedRegistry::Work::restore, first_root}.write(state);
  try {
    const BackupCopy copied{copy_back(backup, normal_path(folder), state, reporter), *taken};
    sign_restored(folder, *taken, now);
    UnfinishedRegistry::clear(state);
    return copied;
  } catch (const Error&) {
    unmake(folder, state);
    throw;
  }
}

}  // namespace tfget::inline admin
