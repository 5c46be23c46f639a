#include "client/mirror/own_tree.hpp"

#include <algorithm>

#include "client/sources/trees.hpp"
#include "registry/choose/candidate.hpp"
#include "registry/publish/key_files.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline mirror {
namespace {

std::string enrol(Registry& registry, const PublicKey& key, Time now) {
  const auto publishers = registry.publishers();
  if (publishers.empty()) {
    registry.add_publisher(std::string(mirror_publisher), key, now);
  } else if (std::ranges::none_of(publishers,
                                  [&](const auto& entry) { return entry.second == key; })) {
    registry.add_publisher(fmt::format("{}.{}", mirror_publisher, key.id().substr(0, 12)), key,
                           now);
  }
  try {
    return registry.publisher_of(key);
  } catch (const Error& revoked) {
    throw Error(revoked.kind(), revoked.what(),
                "make another with `tfget key new FILE`, and sync with --key FILE");
  }
}

std::vector<CatalogBuild> rows_of(Registry& registry) {
  std::vector<CatalogBuild> rows;
  for (const std::string& project : registry.catalog().projects()) {
    extend(rows, registry.catalog().builds_of(project));
  }
  return rows;
}

}  // namespace

OwnTree::OwnTree(const Path& state)
    : m_folder(state / "registry"), m_default_key(state / "publisher.key") {}

std::vector<OwnBuild> OwnTree::builds() const {
  std::vector<OwnBuild> builds;
  if (exists()) {
    Registry registry = open();
    for (const CatalogBuild& row : rows_of(registry)) {
      builds.push_back({row.listing, registry.statement_of(row)});
    }
  }
  return builds;
}

PrunedFiles OwnTree::pruned() const {
  return exists() ? open().catalog().pruned() : PrunedFiles();
}

Registry OwnTree::open() const {
  Registry registry = Registry::open(m_folder, {});
  // A sync delists whatever it does not want, which must never befall a team's own registry.
  if (const Publishers publishers = registry.publishers();
      !publishers.empty() && !publishers.contains(std::string(mirror_publisher))) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is a registry of its own, not a mirror's", m_folder.string()),
                "give --state a directory that only this mirror uses");
  }
  return registry;
}

void OwnTree::list(const std::vector<OwnBuild>& builds, PrunedFiles earlier, const Path& key_file,
                   std::optional<int> lifetime_days, Time now) const {
  const PrivateKey key =
      key_file.empty() ? kept_or_new_key(m_default_key) : read_private_key(key_file);
  Registry registry =
      exists() ? open() : Registry::create(m_folder, {}, Registry::default_lifetime_days, now);
  const std::string publisher = enrol(registry, key.public_key(), now);

  std::map<Digest, const OwnBuild*> unsigned_builds;
  for (const OwnBuild& build : builds) {
    unsigned_builds.emplace(build.statement.artifact.sha256, &build);
    earlier.erase(build.statement.artifact.sha256);
  }
  Catalog& catalog = registry.catalog();
  auto change = catalog.transaction();
  catalog.set_pruned(earlier);
  for (CatalogBuild& row : rows_of(registry)) {
    const auto found = unsigned_builds.find(row.sha256);
    // An earlier key may have been revoked, and readers pin the present one.
    if (found == unsigned_builds.end() || found->second->is_new ||
        row.listing.publisher != publisher) {
      catalog.remove_build(row.sha256);
      continue;
    }
    if (row.listing.yanked != found->second->listing.yanked) {
      row.listing.yanked = found->second->listing.yanked;
      catalog.put_build(row);
    }
    unsigned_builds.erase(found);
  }
  for (const auto& [sha256, build] : unsigned_builds) {
    const Statement& statement = build->statement;
    catalog.put_build({sha256,
                       statement.build.name,
                       {publisher, build->listing.published, build->listing.yanked},
                       SignedStatement::sign(statement, key).envelope()});
    registry.record(now, "publish", statement.build.title(), "signed by " + publisher,
                    sha256.hex());
  }
  change.commit();
  registry.renew(lifetime_days, now);
}

RegistryAddress OwnTree::address() const {
  RegistryAddress address = self_pinned(m_folder);
  address.name = "the mirror's own registry";
  return address;
}

}  // namespace tfget::inline mirror
