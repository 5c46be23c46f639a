// Making a registry, and finding the parts of one.

#include <algorithm>

#include "registry/publish/key_files.hpp"
#include "registry/publish/registry.hpp"
#include "registry/store/catalog_copy.hpp"
#include "schema/base/files.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget {
namespace {

Path beside(const Path& folder) {
  return normal_path(folder).string() + ".state";
}

/// When the state is kept elsewhere, a file in its usual place says where.
Path locate_state(const Path& folder, const Path& given) {
  if (!given.empty()) {
    return normal_path(given);
  }
  if (!is_file(beside(folder))) {
    return beside(folder);
  }
  const Json pointer = read_json(beside(folder));
  pointer.view().expect_format(1);
  return pointer.view()["state"].str();
}

void require_unused(const Path& folder) {
  if (stamp_of(folder) && (!is_folder(folder) || !list_folder(folder).empty())) {
    throw Error(ErrorKind::usage,
                fmt::format("{} {}", folder.string(),
                            Registry::exists(folder) ? "already holds a registry"
                                                     : "exists and is not an empty folder"),
                "name a new folder");
  }
}

Path state_to_make(const Path& folder, const Path& given) {
  return given.empty() ? beside(folder) : normal_path(given);
}

/// Leaves a database and a bucket fit for another try, as far as they can be reached.
void withdraw(Registry& registry) noexcept {
  try {
    Database::Transaction change(registry.catalog().database());
    clear_catalog(registry.catalog().database());
    change.commit();
    for (const char* folder : PublicTree::signed_folders) {
      for (const StoredFile& file : registry.tree().list(folder)) {
        registry.tree().remove(file);
      }
    }
    registry.tree().remove({"root.json"});
    unmark(registry.tree());
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

bool Registry::is_copy(const Path& folder, const Path& state) {
  return exists(folder) && state.empty() && !stamp_of(beside(folder));
}

bool Registry::exists(const Path& folder) {
  return is_file(folder / "root.json");
}

void Registry::check_new(const Path& folder, const Path& given_state, int lifetime_days) {
  const Path state = state_to_make(folder, given_state);
  check_lifetime(lifetime_days);
  if (is_within(real_path(state), real_path(folder))) {
    fail(ErrorKind::usage,
         "the state folder holds private keys, so it may not be inside the public folder {}",
         folder.string());
  }
  require_unused(folder);
  require_unused(state);
  if (state != beside(folder)) {
    require_unused(beside(folder));
  }
}

Registry Registry::create(const Path& folder, const Path& given_state, int lifetime_days, Time now,
                          const Storage& storage) {
  check_new(folder, given_state, lifetime_days);
  const Path state = state_to_make(folder, given_state);
  std::vector<Path> missing{folder, state, beside(folder)};
  std::erase_if(missing, [](const Path& path) { return stamp_of(path).has_value(); });
  make_directories(folder);
  make_directories(state);
  keep_private(state);
  try {
    Registry registry(folder, state, storage);
    name_catalog(state, storage.postgres);
    name_bucket(folder, storage.bucket);
    if (state != beside(folder) && is_writable(beside(folder).parent_path())) {
      write_file(beside(folder), Json::object({{"format", 1}, {"state", state.string()}}).pretty());
    }
    registry.found(lifetime_days, now);
    return registry;
  } catch (const Error&) {
    // A mistake in an address is common, and must leave nothing in the way of the next try.
    if (!storage.postgres.empty() || storage.bucket) {
      for (const Path& made : {folder, state}) {
        std::ranges::for_each(list_folder(made), discard);
      }
      std::ranges::for_each(missing, discard);
    }
    throw;
  }
}

void Registry::found(int lifetime_days, Time now) {
  const auto new_key = [&](const char* role) {
    PrivateKey key = PrivateKey::generate();
    write_key_files(m_state / "keys" / role, key);
    return key;
  };
  const std::string first = sign_first_root(
      new_key("root"), {new_key("targets"), new_key("snapshot"), new_key("timestamp")},
      now + root_lifetime_days * one_day);
  if (m_catalog.database().is_shared()) {
    m_keys.prepare_to_share();
  }
  Database::Transaction change(m_catalog.database());
  if (!m_catalog.roots().empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the database {} already holds a registry", m_catalog.database().shown()),
        "name an empty one; a further server takes copies of the registry's two folders");
  }
  m_catalog.set_root(1, first);
  m_catalog.set_bucket_id(m_tree->bucket() != nullptr ? m_tree->bucket()->id : "");
  m_catalog.outdate_target(std::string(publishers_target));
  change.commit();
  try {
    mark_in_use(*m_tree);
    renew(lifetime_days, now);
  } catch (const Error&) {
    withdraw(*this);
    throw;
  }
}

Registry Registry::open(const Path& folder, const Path& given_state, Purpose purpose) {
  if (!exists(folder)) {
    throw Error(
        ErrorKind::usage, fmt::format("{} is not a registry: it has no root.json", folder.string()),
        fmt::format("make one with `tfget registry init {}`", shell_quote(folder.string())));
  }
  const Path state = locate_state(folder, given_state);
  if (!has_catalog(state)) {
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "cannot write to the registry {}: its keys and catalogue are not readable in {}",
            folder.string(), state.string()),
        "a copy of a registry can only be read; if the state is kept elsewhere, name it with "
        "--state");
  }
  Registry registry(folder, state, {postgres_of(state), BucketAddress::of(folder)});
  Catalog& catalog = registry.m_catalog;
  if (catalog.database().is_shared() && catalog.roots().empty()) {
    throw Error(ErrorKind::failure,
                fmt::format("the database {} holds no registry", catalog.database().shown()),
                "if it was lost, restore a backup");
  }
  if (purpose == Purpose::move) {
    catalog.allow_outdated();
  }
  if (!registry.owns_folder()) {
    fail(ErrorKind::usage, "the keys in {} belong to another registry than {}", state.string(),
         folder.string());
  }
  catalog.expect_current();
  return registry;
}

}  // namespace tfget
