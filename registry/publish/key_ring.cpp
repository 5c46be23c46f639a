#include "registry/publish/key_ring.hpp"

#include "registry/publish/key_files.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline publish {

void KeyRing::prepare_to_share() const {
  if (!is_file(m_folder / "seal")) {
    write_file(m_folder / "seal", random_hex(32) + "\n", FileMode::secret);
  }
}

std::string KeyRing::seal() const {
  constexpr std::size_t shortest = 32;
  std::string text(trim(read_text(m_folder / "seal")));
  if (text.size() < shortest) {
    fail(ErrorKind::failure, "{} must hold at least {} random characters",
         (m_folder / "seal").string(), shortest);
  }
  return text;
}

void KeyRing::keep_proposed(const PrivateKey& key) const {
  write_file(proposed() / key.public_key().id(), key.pem(), FileMode::secret);
}

PrivateKey KeyRing::propose() const {
  PrivateKey key = PrivateKey::generate();
  if (m_database->is_shared()) {
    m_database->run("INSERT INTO sealed_keys VALUES (?, ?)",
                    {key.public_key().id(), key.sealed_pem(seal())});
  }
  keep_proposed(key);
  return key;
}

std::optional<PrivateKey> KeyRing::take_sealed(const std::string& id) const {
  for (const SqlRow& row : m_database->run("SELECT pem FROM sealed_keys WHERE id = ?", {id})) {
    if (auto key = PrivateKey::unseal(row.text(0), seal()); key && key->public_key().id() == id) {
      keep_proposed(*key);
      return key;
    }
  }
  return std::nullopt;
}

void KeyRing::gather() const {
  if (m_database->is_shared()) {
    for (const SqlRow& row : m_database->run("SELECT id FROM sealed_keys")) {
      take_sealed(row.text(0));
    }
  }
}

std::optional<PrivateKey> KeyRing::find(const std::string& use, const std::string& id) const {
  for (const Path& path : {m_folder / use, proposed() / Digest::parse(id).hex()}) {
    if (is_file(path)) {
      if (PrivateKey key = read_private_key(path); key.public_key().id() == id) {
        return key;
      }
    }
  }
  return m_database->is_shared() ? take_sealed(id) : std::nullopt;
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

void KeyRing::drop_proposed(const Strings& in_use) const {
  for (const Path& key : list_folder(proposed())) {
    if (is_digest_name(key.filename().string()) && is_file(key)) {
      discard(key);
    }
  }
  discard_drafts(proposed());
  remove_if_empty(proposed());
  if (m_database->is_shared()) {
    m_database->run(fmt::format("DELETE FROM sealed_keys WHERE id NOT IN ({})",
                                join(Strings(in_use.size(), "?"), ", ")),
                    {in_use.begin(), in_use.end()});
  }
}

}  // namespace tfget::inline publish
