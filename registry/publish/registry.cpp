#include "registry/publish/registry.hpp"

#include <algorithm>

#include "registry/publish/key_files.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget {
namespace {

constexpr std::size_t longest_reason = 1000;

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

}  // namespace

Registry::Registry(const Path& folder, const Path& state)
    : m_tree(normal_path(folder)),
      m_state(state),
      m_keys(state / "keys"),
      m_catalog(state / "catalog.sqlite"),
      m_actor("local:" + environment_variable("USER").value_or(home_folder().filename().string())) {
}

std::string_view to_string(Registry::Outcome outcome) {
  using enum Registry::Outcome;
  return outcome == added ? "published" : (outcome == restated ? "restated" : "already published");
}

std::vector<BlobId> stored_blobs(const Statement& statement) {
  std::vector<BlobId> blobs{statement.artifact, statement.manifest};
  if (statement.pack) {
    blobs.push_back(*statement.pack);
  }
  return blobs;
}

Registry::Lock Registry::lock() const {
  // A file lock is polled, so threads queue here instead.
  static std::mutex writers;
  return {std::unique_lock(writers), FileLock(m_state / "lock")};
}

void Registry::record(Time now, std::string action, std::string subject, std::string detail,
                      std::string sha256) {
  m_catalog.audit().add(
      {now, m_actor, std::move(action), std::move(subject), std::move(sha256), std::move(detail)});
}

bool Registry::is_copy(const Path& folder, const Path& state) {
  return exists(folder) && state.empty() && !stamp_of(beside(folder));
}

bool Registry::exists(const Path& folder) {
  return is_file(folder / "root.json");
}

Registry Registry::create(const Path& folder, const Path& given_state, int lifetime_days,
                          Time now) {
  const Path state = given_state.empty() ? beside(folder) : normal_path(given_state);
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

  make_directories(folder);
  make_directories(state);
  keep_private(state);
  const auto new_key = [&](const char* role) {
    PrivateKey key = PrivateKey::generate();
    write_key_files(state / "keys" / role, key);
    return key;
  };
  const std::string root = sign_first_root(
      new_key("root"), {new_key("targets"), new_key("snapshot"), new_key("timestamp")},
      now + root_lifetime_days * one_day);
  if (state != beside(folder) && is_writable(beside(folder).parent_path())) {
    write_file(beside(folder), Json::object({{"format", 1}, {"state", state.string()}}).pretty());
  }

  Registry registry(folder, state);
  registry.m_catalog.set_root(1, root);
  registry.m_catalog.outdate_target(std::string(publishers_target));
  registry.renew(lifetime_days, now);

  return registry;
}

Registry Registry::open(const Path& folder, const Path& given_state) {
  if (!exists(folder)) {
    throw Error(
        ErrorKind::usage, fmt::format("{} is not a registry: it has no root.json", folder.string()),
        fmt::format("make one with `tfget registry init {}`", shell_quote(folder.string())));
  }
  const Path state = locate_state(folder, given_state);
  if (!is_file(state / "catalog.sqlite")) {
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "cannot write to the registry {}: its keys and catalogue are not readable in {}",
            folder.string(), state.string()),
        "a copy of a registry can only be read; if the state is kept elsewhere, name it with "
        "--state");
  }
  Registry registry(folder, state);
  if (!registry.owns_folder()) {
    fail(ErrorKind::usage, "the keys in {} belong to another registry than {}", state.string(),
         folder.string());
  }
  return registry;
}

Digest Registry::fingerprint() const {
  return root_fingerprint(read_file(folder() / "root.json", limits::tuf_root));
}

void Registry::change_policy(const std::function<void(RegistryPolicy&)>& change, Time now) {
  const Lock held = lock();
  RegistryPolicy policy = m_catalog.policy();
  change(policy);
  if (policy == m_catalog.policy()) {
    return;
  }
  auto transaction = m_catalog.transaction();
  m_catalog.set_policy(policy);
  record(now, "policy", std::string(policy_target), policy.str());
  transaction.commit();
  sign_index(now);
}

Statement Registry::statement_of(const CatalogBuild& build) {
  return SignedStatement::verify(build.envelope.view(), publishers().at(build.listing.publisher))
      .statement();
}

Registry::Published Registry::publish(const SignedStatement& signed_statement,
                                      const ByteSource& artifact, std::string_view manifest,
                                      bool restate, Time now, const Path& pack) {
  const Statement& statement = signed_statement.statement();
  const auto store_blobs = [&] {
    m_tree.put_blob(statement.artifact, artifact);
    if (statement.pack) {
      m_tree.put_blob(*statement.pack, File::open(pack));
    }
    m_tree.put_blob(statement.manifest, MemorySource(manifest));
  };
  return list(signed_statement, store_blobs, restate, now);
}

Registry::Published Registry::publish_file(const SignedStatement& signed_statement,
                                           const Path& artifact, std::string_view manifest,
                                           bool restate, Time now, const Path& pack) {
  const Statement& statement = signed_statement.statement();
  const auto store_blobs = [&] {
    m_tree.adopt_blob(statement.artifact, artifact);
    if (statement.pack) {
      m_tree.adopt_blob(*statement.pack, pack);
    }
    m_tree.put_blob(statement.manifest, MemorySource(manifest));
  };
  return list(signed_statement, store_blobs, restate, now);
}

Registry::Published Registry::list(const SignedStatement& signed_statement,
                                   const std::function<void()>& store_blobs, bool restate,
                                   Time now) {
  const Statement& statement = signed_statement.statement();
  publisher_of(signed_statement.signer());
  // Blobs first, row second: a crash may orphan a blob, but never lists one that is missing.
  store_blobs();
  const Lock held = lock();
  // Asked again, since the key may have been revoked while the blobs were stored.
  const std::string publisher = publisher_of(signed_statement.signer());
  if (!std::ranges::all_of(stored_blobs(statement),
                           [&](const BlobId& blob) { return is_file(folder() / blob.path()); })) {
    store_blobs();  // They were orphans until now, and a collection took one.
  }
  CatalogBuild row{statement.artifact.sha256,
                   statement.build.name,
                   {publisher, now, std::nullopt},
                   signed_statement.envelope()};
  Outcome outcome = Outcome::added;
  for (const auto& listed : m_catalog.find_builds(row.sha256.hex())) {
    if (m_catalog.revocations().contains(listed.listing.publisher)) {
      // What a revoked key said of these bytes binds nobody.
      m_catalog.outdate_target(project_target(listed.project));
      row.listing.yanked = listed.listing.yanked;
      continue;
    }
    const Build earlier = statement_of(listed).build;
    if (earlier.title() != statement.build.title()) {
      fail(ErrorKind::usage, "these bytes are already published as {}", earlier.title());
    }
    const bool own = listed.listing.publisher == publisher;
    if (restate && !own) {
      fail(ErrorKind::usage, "only {}, who published these bytes, can restate them",
           listed.listing.publisher);
    }
    const bool differs = !(listed.envelope == row.envelope);
    outcome = own && differs && (restate || statement.build.inspector > earlier.inspector)
                  ? Outcome::restated
                  : Outcome::unchanged;
    row.listing = listed.listing;
  }
  if (outcome != Outcome::unchanged) {
    auto change = m_catalog.transaction();
    m_catalog.put_build(row);
    record(now, outcome == Outcome::added ? "publish" : "restate", statement.build.title(),
           "signed by " + publisher, row.sha256.hex());
    change.commit();
  }
  sign_index(now);
  return {outcome, row.listing};
}

CatalogBuild Registry::find_build(const std::string& hex) {
  auto found = m_catalog.find_builds(hex);
  if (found.size() != 1) {
    throw Error(ErrorKind::usage,
                fmt::format("{} a digest that starts with {}",
                            found.empty() ? "no build in the registry has"
                                          : "several builds in the registry have",
                            hex),
                "`tfget search` shows the digests");
  }
  return std::move(found[0]);
}

void Registry::check_reason(const std::optional<std::string>& reason) {
  if (reason && reason->size() > longest_reason) {
    fail(ErrorKind::usage, "the reason is longer than the limit of {} bytes", longest_reason);
  }
}

Statement Registry::yank(const std::string& hex, const std::optional<std::string>& reason, Time now,
                         const std::string& note) {
  check_reason(reason.value_or(note));
  const Lock held = lock();
  CatalogBuild build = find_build(hex);
  Statement statement = statement_of(build);
  if (build.listing.yanked != reason) {
    build.listing.yanked = reason;
    auto change = m_catalog.transaction();
    m_catalog.put_build(build);
    record(now, reason ? "yank" : "unyank", statement.build.title(), reason.value_or(note),
           build.sha256.hex());
    change.commit();
  }
  sign_index(now);
  return statement;
}

}  // namespace tfget
