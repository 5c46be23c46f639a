#include "registry/care/move.hpp"

#include "registry/store/catalog_copy.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget {
namespace {

bool is_same_place(const BucketAddress* left, const std::optional<BucketAddress>& right) {
  return left != nullptr && right ? left->url().str() == right->url().str()
                                  : left == nullptr && !right;
}

/// The superseded ones too, which readers who are part-way through will ask for.
void copy_all_signed(const PublicTree& from, const PublicTree& to) {
  std::set<std::string> paths;
  for (StoredFile& file : lasting_files(from, Blobs::left_out)) {
    paths.insert(std::move(file.path));
  }
  copy_signed_files(paths, from, to);
}

void refuse_if_left(Catalog& catalog) {
  if (catalog.move() == Catalog::Move::left) {
    throw Error(ErrorKind::usage, "the catalogue has left " + catalog.database().shown(),
                "if that move was cut short, run the same command again; if it ran on another "
                "machine, copy the registry's folder and its state folder from there");
  }
}

}  // namespace

std::optional<Copied> move_files(Registry& registry, std::optional<BucketAddress> bucket,
                                 Reporter& reporter, Time now) {
  if (is_same_place(registry.tree().bucket(), bucket)) {
    return std::nullopt;
  }
  refuse_if_left(registry.catalog());
  const std::string first_root = registry.catalog().roots().front();
  if (bucket) {
    bucket = claim_bucket(*bucket, first_root, reporter);
  }
  auto destination = PublicTree::of(registry.folder(), bucket);
  destination->put(metadata_path(1, "root"), first_root);  // It marks the place as this one's.
  Copied copied;
  BlobInventory inventory;
  const auto copy_what_is_new = [&] {
    inventory.update(registry);
    copy_blobs(inventory, registry.tree(), *destination, copied, reporter);
    copy_all_signed(registry.tree(), *destination);
  };
  copy_what_is_new();
  const Registry::Lock held = registry.lock();
  copy_what_is_new();
  // From here no writer takes the old place, and readers stay there until the new one is whole.
  const auto earlier = registry.use_tree(std::move(destination));
  registry.record(now, "migrate", "files",
                  fmt::format("from {} to {}", earlier->shown(), registry.tree().shown()));
  registry.sign_index(now);
  name_bucket(registry.folder(), bucket);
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
                      "catalog.json in the state folder"
                    : "nothing is overwritten, so it must be empty");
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

}  // namespace tfget
