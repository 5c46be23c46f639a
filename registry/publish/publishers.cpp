// Who may publish to a registry, the registry itself included.

#include "registry/publish/registry.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline publish {

void Registry::enrol(const std::string& name, const PublicKey& key, Time now) {
  auto change = m_catalog.transaction();
  if (const Publishers enrolled = publishers(); enrolled.contains(name)) {
    // The revoked key keeps its builds, under a name that nobody can enrol.
    m_catalog.rename_publisher(name, name + "@" + enrolled.at(name).id().substr(0, 12));
  }
  m_catalog.add_publisher(name, key, now);
  record(now, "enrol", name, "key " + key.id());
  change.commit();
}

void Registry::add_publisher(const std::string& name, const PublicKey& key, Time now) {
  if (parse_project_name(name) == registry_publisher) {
    fail(ErrorKind::usage, "the name {} is reserved for the registry's own key", name);
  }
  const Lock held = lock();
  const Revocations revoked = m_catalog.revocations();
  bool is_enrolled = false;
  for (const auto& [other_name, other_key] : publishers()) {
    if (other_key == key && revoked.contains(other_name)) {
      throw Error(ErrorKind::usage,
                  fmt::format("that key was revoked when it was enrolled as {}", other_name),
                  "make another with `tfget key new FILE`");
    }
    if (other_name == name && other_key != key && !revoked.contains(name)) {
      fail(ErrorKind::usage, "the publisher {} is already enrolled with another key", name);
    }
    if (other_name != name && other_key == key) {
      fail(ErrorKind::usage, "that key is already enrolled as {}", other_name);
    }
    is_enrolled = is_enrolled || other_key == key;
  }
  if (!is_enrolled) {
    enrol(name, key, now);
  }
  sign_index(now);
}

std::string Registry::publisher_of(const PublicKey& key) {
  for (const auto& [name, enrolled] : publishers()) {
    if (enrolled != key) {
      continue;
    }
    if (const Revocations revoked = m_catalog.revocations(); revoked.contains(name)) {
      throw Error(ErrorKind::integrity,
                  fmt::format("the key {} can no longer publish: {}", key.id().substr(0, 12),
                              revoked.at(name).text(name)),
                  "make another with `tfget key new FILE`, and have it enrolled");
    }
    return name;
  }
  throw Error(ErrorKind::integrity,
              fmt::format("the key {} is not an enrolled publisher of {}", key.id().substr(0, 12),
                          folder().string()),
              fmt::format("enrol it with `tfget registry publisher add {} NAME FILE.pub`",
                          shell_quote(folder().string())));
}

Registry::Revoked Registry::revoke_publisher(const std::string& name,
                                             const std::optional<std::string>& reason, Time now) {
  check_reason(reason);
  const Lock held = lock();
  if (!publishers().contains(name)) {
    throw Error(ErrorKind::usage, fmt::format("there is no publisher named {}", quoted_input(name)),
                "`tfget registry publisher list` shows them");
  }
  Revoked revoked{m_catalog.builds_by(name).size()};
  if (m_catalog.revocations().contains(name) != reason.has_value()) {
    auto change = m_catalog.transaction();
    if (!reason) {
      requeue_builds_of(name, now);
    }
    m_catalog.set_revocation(name, reason ? std::optional(Revocation{now, *reason}) : std::nullopt);
    record(now, reason ? "revoke" : "unrevoke", name, reason.value_or(""));
    revoked.tokens = reason ? m_catalog.access().revoke(name, now) : 0;
    if (revoked.tokens > 0) {
      record(now, "token-revoke", name, "its publisher was revoked");
    }
    change.commit();
  }
  sign_index(now);
  return revoked;
}

void Registry::settle_own_key() {
  const std::string name(registry_publisher);
  if (const Publishers enrolled = publishers(); enrolled.contains(name)) {
    m_keys.settle(name, enrolled.at(name).id());
  }
}

bool Registry::has_own_key() {
  const std::string name(registry_publisher);
  return publishers().contains(name) && !m_catalog.revocations().contains(name);
}

PrivateKey Registry::own_key(Time now) {
  const std::string name(registry_publisher);
  const Lock held = lock();
  if (!has_own_key()) {
    enrol(name, m_keys.propose().public_key(), now);
    sign_index(now);
  }
  settle_own_key();
  if (auto key = m_keys.find(name, publishers().at(name).id())) {
    return *key;
  }
  throw Error(ErrorKind::failure, "the registry's own key is not in " + m_state.string(),
              "replace it with `tfget registry publisher rotate`");
}

std::size_t Registry::rotate_own_key(Time now) {
  const std::string name(registry_publisher);
  const Lock held = lock();
  if (!has_own_key()) {
    throw Error(ErrorKind::usage, "the registry has no key of its own to replace",
                "the registry makes one for the first unsigned upload, such as one from twine");
  }
  const PublicKey old_key = publishers().at(name);
  const PrivateKey key = m_keys.propose();
  auto builds = m_catalog.builds_by(name);
  auto change = m_catalog.transaction();
  for (CatalogBuild& build : builds) {
    build.envelope =
        SignedStatement::verify(build.envelope.view(), old_key).signed_again(key).envelope();
    m_catalog.put_build(build);
  }
  m_catalog.set_publisher_key(name, key.public_key());
  record(now, "rotate", name, "key " + key.public_key().id());
  change.commit();
  settle_own_key();
  sign_index(now);
  return builds.size();
}

}  // namespace tfget::inline publish
