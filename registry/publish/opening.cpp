// Making a registry, and finding the parts of one.

#include <algorithm>

#include "registry/publish/key_files.hpp"
#include "registry/publish/registry.hpp"
#include "registry/publish/unfinished.hpp"
#include "registry/store/catalog_copy.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline publish {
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

void require_unused(const Path& folder, bool is_unused) {
  if (!is_unused) {
    throw Error(ErrorKind::usage,
                fmt::format("{} {}", folder.string(),
                            Registry::exists(folder) ? "already holds a registry"
                                                     : "exists and is not an empty directory"),
                "name a new directory");
  }
}

Path state_to_make(const Path& folder, const Path& given) {
  return given.empty() ? beside(folder) : normal_path(given);
}

std::string pointer_to(const Path& state) {
  return Json::object({{"format", 1}, {"state", state.string()}}).pretty();
}

/// Leaves a database and a bucket fit for another try, as far as they can be reached.
void withdraw(Registry& registry) noexcept {
  try {
    Database::Transaction change(registry.catalog().database());
    clear_catalog(registry.catalog().database());
    change.commit();
    for (const char* folder : PublicTree::signed_folders) {
      for (const StoredFile& file : registry.tree().list(folder)) {
        if (is_signed_path(file.path)) {
          registry.tree().remove(file);
        }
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

bool Registry::is_unmade(const Path& folder, const Path& state) {
  return holds_only_drafts(folder) ||
         UnfinishedRegistry::read(state_to_make(folder, state), UnfinishedRegistry::Work::init);
}

std::string Registry::check_new(const Path& folder, const Path& given_state, int lifetime_days) {
  const Path state = state_to_make(folder, given_state);
  check_lifetime(lifetime_days);
  if (is_within(real_path(state), real_path(folder))) {
    fail(ErrorKind::usage,
         "the state directory holds private keys, so it may not be inside the public directory {}",
         folder.string());
  }
  const auto begun = UnfinishedRegistry::read(state, UnfinishedRegistry::Work::init);
  require_unused(folder, begun ? begun->accounts_for(folder) : holds_only_drafts(folder));
  require_unused(state, begun || is_blank_state(state));
  if (state != beside(folder)) {
    require_unused(beside(folder), begun && is_file(beside(folder))
                                       ? read_text(beside(folder)) == pointer_to(state)
                                       : holds_only_drafts(beside(folder)));
  }
  return begun ? begun->first_root : "";
}

Registry Registry::create(const Path& folder, const Path& given_state, int lifetime_days, Time now,
                          const Storage& storage, const Preparation& prepare) {
  check_new(folder, given_state, lifetime_days);
  const Path state = state_to_make(folder, given_state);
  std::vector<Path> missing{folder, state};
  std::erase_if(missing, [](const Path& path) { return stamp_of(path).has_value(); });
  std::optional<FileLock> alone(std::in_place, making_lock(state));
  // Asked again, since another command may have made it meanwhile.
  const std::string first_root = check_new(folder, given_state, lifetime_days);
  keep_private(state);
  UnfinishedRegistry{UnfinishedRegistry::Work::init, first_root}.write(state);
  try {
    make_directories(folder);
    if (state != beside(folder) && is_writable(beside(folder).parent_path())) {
      write_file(beside(folder), pointer_to(state));
    }
    if (!exists(folder)) {
      name_catalog(state, storage.postgres);
      name_bucket(folder, storage.bucket);
    }
    Registry(folder, state, {postgres_of(state), BucketAddress::of(folder)})
        .found(first_root, lifetime_days, now, prepare);
  } catch (const Error&) {
    // A mistake in an address is common, and must leave nothing in the way of the next try.
    if (first_root.empty() && (!storage.postgres.empty() || storage.bucket)) {
      unmake(folder, state);
      if (is_file(beside(folder))) {
        discard(beside(folder));
      }
      alone.reset();
      std::ranges::for_each(missing, remove_if_empty);
    }
    throw;
  }
  discard_drafts(folder);
  UnfinishedRegistry::clear(state);
  return open(folder, state);
}

void Registry::found(const std::string& begun, int lifetime_days, Time now,
                     const Preparation& prepare) {
  m_is_being_made = true;
  std::string first = begun;
  if (first.empty()) {
    const auto key = [&](const char* role) { return kept_or_new_key(m_state / "keys" / role); };
    first = sign_first_root(key("root"), {key("targets"), key("snapshot"), key("timestamp")},
                            now + root_lifetime_days * one_day);
    UnfinishedRegistry{UnfinishedRegistry::Work::init, first}.write(m_state);
  }
  if (m_catalog.database().is_shared()) {
    m_keys.prepare_to_share();
  }
  Database::Transaction change(m_catalog.database());
  if (const Strings roots = m_catalog.roots(); !roots.empty() && roots.front() != first) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the database {} already holds a registry", m_catalog.database().shown()),
        "name an empty database; to add a server to that registry, copy its directory and its "
        "state "
        "directory instead");
  }
  m_catalog.set_root(1, first);
  m_catalog.set_bucket_id(m_tree->bucket() != nullptr ? m_tree->bucket()->id : "");
  m_catalog.set_number("lifetime_days", lifetime_days);
  m_catalog.outdate_target(std::string(publishers_target));
  change.commit();
  try {
    mark_in_use(*m_tree);
    if (prepare) {
      prepare(*this);
    }
    renew(std::nullopt, now);
  } catch (const Error&) {
    if (begun.empty()) {
      withdraw(*this);
    }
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
  if (catalog.roots().empty()) {
    throw Error(ErrorKind::failure,
                fmt::format("the database {} holds no registry", catalog.database().shown()),
                "if it was lost, restore a backup");
  }
  registry.m_is_being_made = purpose == Purpose::restore;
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

}  // namespace tfget::inline publish
