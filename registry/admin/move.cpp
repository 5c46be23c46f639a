#include "registry/admin/move.hpp"

#include "registry/admin/members.hpp"
#include "registry/store/bucket_tree.hpp"
#include "registry/store/catalog_copy.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline admin {
namespace {

bool is_same_place(const BucketAddress* left, const std::optional<BucketAddress>& right) {
  return left != nullptr && right ? left->url().str() == right->url().str()
                                  : left == nullptr && !right;
}

/// The superseded ones too, which readers who are part-way through will ask for.
void copy_all_signed(const PublicTree& from, const PublicTree& to) {
  copy_signed_files(to_set(mapped(lasting_files(from, Blobs::left_out), &StoredFile::path)), from,
                    to);
}

void refuse_if_left(Catalog& catalog) {
  if (catalog.move() == Catalog::Move::left) {
    throw Error(ErrorKind::usage,
                "the catalogue has been moved out of " + catalog.database().shown(),
                "if that move was cut short, run the same command again; if it ran on another "
                "machine, copy the registry's directory and its state directory from there");
  }
}

/// Sees that no other catalogue writes there, and that nothing private would be laid open.
void take_over(const PublicTree& destination, Registry& registry) {
  const BucketAddress* bucket = destination.bucket();
  if (const auto id = destination.read(in_use_mark, limits::text_file);
      id && id != registry.catalog().setting("bucket")) {
    throw Error(ErrorKind::usage,
                fmt::format("another catalogue of this registry uses {}", destination.shown()),
                fmt::format("if that one is lost and its servers are stopped, delete {}/{} and run "
                            "this again",
                            destination.shown(), in_use_mark));
  }
  unmark(destination);
  // It shows whose the place is, should the move be cut short.
  destination.put(metadata_path(1, "root"), registry.catalog().roots().front());
  if (bucket != nullptr && is_private(registry) && BucketTree(*bucket).is_open_to_all()) {
    throw Error(ErrorKind::usage,
                fmt::format("the registry is private, but anyone can read {}", bucket->str()),
                "turn off public access to that bucket, or name another");
  }
}

/// With the lock held. From here no writer takes the old place, and readers stay there until the
/// new one is whole.
void switch_to(std::unique_ptr<PublicTree> destination, Registry& registry, Time now) {
  unmark(registry.tree());
  const auto earlier = registry.use_tree(std::move(destination));
  const PublicTree& tree = registry.tree();
  mark_in_use(tree);
  registry.record(now, "migrate", "files",
                  fmt::format("from {} to {}", earlier->shown(), tree.shown()));
  registry.sign_index(now);
  name_bucket(registry.folder(),
              tree.bucket() != nullptr ? std::optional(*tree.bucket()) : std::nullopt);
}

/// Gives up a move that failed after its switch, if the place that it left still has every blob.
void stay(Registry& registry, const std::optional<BucketAddress>& bucket, Reporter& reporter,
          Time now) {
  const Registry::Lock held = registry.lock();
  BlobInventory inventory;
  inventory.update(registry);
  Copied none;
  copy_blobs(registry, inventory, registry.tree(), none, reporter);
  remove_deleted_blobs(registry, inventory, registry.tree());
  for (const auto& [target, file] : registry.catalog().targets()) {
    registry.catalog().outdate_target(target);
  }
  switch_to(PublicTree::of(registry.folder(), bucket), registry, now);
}

}  // namespace

std::optional<Copied> move_files(Registry& registry, std::optional<BucketAddress> bucket,
                                 Reporter& reporter, Time now) {
  Catalog& catalog = registry.catalog();
  if (is_same_place(registry.tree().bucket(), bucket)) {
    if (catalog.move() != Catalog::Move::left && !catalog.is_current()) {
      stay(registry, BucketAddress::of(registry.folder()), reporter, now);
    }
    return std::nullopt;
  }
  refuse_if_left(catalog);
  if (bucket) {
    bucket = claim_bucket(*bucket, catalog.roots().front(), reporter);
    if (BucketTree(*bucket).is_also(registry.tree())) {
      bucket->id = registry.tree().bucket()->id;
      name_bucket(registry.folder(), bucket);
      return std::nullopt;
    }
  }
  auto destination = PublicTree::of(registry.folder(), bucket);
  take_over(*destination, registry);
  Copied copied;
  BlobInventory inventory;
  const auto copy_known = [&] {
    copy_blobs(registry, inventory, *destination, copied, reporter);
    copy_all_signed(registry.tree(), *destination);
  };
  inventory.update(registry);
  drop_damaged_blobs(inventory, *destination);
  copy_known();
  const Registry::Lock held = registry.lock();
  inventory.update(registry);
  copy_known();
  remove_deleted_blobs(registry, inventory, *destination);
  switch_to(std::move(destination), registry, now);
  return copied;
}

CatalogMove::CatalogMove(Registry& registry, std::string postgres)
    : m_registry(&registry), m_postgres(std::move(postgres)) {
  if (m_postgres != postgres_of(registry.state_folder())) {
    m_destination.emplace(open_database(registry.state_folder(), m_postgres), "");
    expect_vacant();
  }
}

void CatalogMove::expect_vacant() {
  const Strings roots = m_destination->roots();
  const bool is_own = !roots.empty() && roots.front() == m_registry->catalog().roots().front();
  if (!roots.empty() && (!is_own || m_destination->move() == Catalog::Move::none)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} already holds {}", m_destination->database().shown(),
                            is_own ? "a catalogue of this registry that may be in use"
                                   : "another registry"),
                is_own && m_destination->database().is_shared()
                    ? "name an empty database; if only its address or password has changed, edit "
                      "catalog.json in the state directory"
                    : "the destination must be empty, because nothing is overwritten");
  }
  // What has left is outdated, and may only finish the move that it began.
  if (!is_own || m_destination->move() != Catalog::Move::arriving) {
    refuse_if_left(m_registry->catalog());
  }
}

bool CatalogMove::carry_out(Time now) {
  if (!m_destination) {
    return false;
  }
  Catalog& source = m_registry->catalog();
  Database& destination = m_destination->database();
  const Registry::Lock held = m_registry->lock();
  m_registry->keys().gather();
  if (destination.is_shared()) {
    m_registry->keys().prepare_to_share();
  }
  // One of the two is in use at most, whichever step is the last that is taken.
  auto leaving = source.transaction();
  Database::Transaction arriving(destination);
  expect_vacant();
  m_registry->record(now, "migrate", "catalogue",
                     fmt::format("from {} to {}", source.database().shown(), destination.shown()));
  copy_catalog(source.database(), destination);
  m_destination->set_move(Catalog::Move::arriving);
  arriving.commit();
  source.set_move(Catalog::Move::left);
  leaving.commit();
  name_catalog(m_registry->state_folder(), m_postgres);
  return true;
}

}  // namespace tfget::inline admin
