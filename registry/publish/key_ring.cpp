#include "registry/publish/key_ring.hpp"

#include "registry/publish/key_files.hpp"
#include "schema/base/files.hpp"

namespace tfget {

PrivateKey KeyRing::propose() const {
  PrivateKey key = PrivateKey::generate();
  write_file(proposed() / key.public_key().id(), key.pem(), FileMode::secret);
  return key;
}

std::optional<PrivateKey> KeyRing::find(const std::string& use, const std::string& id) const {
  for (const Path& path : {m_folder / use, proposed() / Digest::parse(id).hex()}) {
    if (is_file(path)) {
      if (PrivateKey key = read_private_key(path); key.public_key().id() == id) {
        return key;
      }
    }
  }
  return std::nullopt;
}

std::optional<OnlineKeys> KeyRing::online_keys(const RoleDocument& root) const {
  std::vector<PrivateKey> keys;
  for (const auto& [role, member] : online_roles) {
    const Strings ids = root.authority_of(role).key_ids();
    auto key = ids.empty() ? std::nullopt : find(role, ids.front());
    if (!key) {
      return std::nullopt;
    }
    keys.push_back(std::move(*key));
  }
  return OnlineKeys{keys[0], keys[1], keys[2]};
}

void KeyRing::settle(const std::string& use, const std::string& id) const {
  const Path waiting = proposed() / Digest::parse(id).hex();
  if (is_file(waiting)) {
    write_file(m_folder / (use + ".pub"), read_private_key(waiting).public_key().pem());
    move_path(waiting, m_folder / use);
    sync_directory(m_folder);
  }
}

void KeyRing::drop_proposed() const {
  discard(proposed());
}

}  // namespace tfget
