#pragma once

#include <optional>
#include <string>

#include "registry/store/database.hpp"
#include "schema/base/file.hpp"
#include "schema/trust/role.hpp"
#include "schema/trust/tuf_writer.hpp"

namespace tfget::inline publish {

/// A registry's private keys. Each lies in a file named for its use; one that is to replace it
/// waits in proposed/ under its id. The catalogue says which id is wanted, and that key is found in
/// either place, so a rotation may stop at any point. Used with the registry's lock held.
///
/// Machines that share a catalogue each have a folder of their own. A new key reaches the others
/// through the catalogue, encrypted with the folder's `seal`, so the database gives no key away.
class KeyRing {
 public:
  KeyRing(Path folder, Database& database) : m_folder(std::move(folder)), m_database(&database) {}

  /// Makes the seal, unless there is one.
  void prepare_to_share() const;
  /// Takes every key that other machines have made.
  void gather() const;

  /// Makes a key, and keeps it among the proposed ones.
  PrivateKey propose() const;
  std::optional<PrivateKey> find(const std::string& use, const std::string& id) const;
  /// Nothing unless all that `root` names are here.
  std::optional<OnlineKeys> online_keys(const RoleDocument& root) const;

  /// If the key is a proposed one, puts it in the place of the key that it replaces.
  void settle(const std::string& use, const std::string& id) const;
  /// Other machines may yet need those that are `in_use`.
  void drop_proposed(const Strings& in_use) const;

 private:
  Path proposed() const { return m_folder / "proposed"; }
  std::string seal() const;
  std::optional<PrivateKey> take_sealed(const std::string& id) const;
  void keep_proposed(const PrivateKey& key) const;

  Path m_folder;
  Database* m_database;
};

}  // namespace tfget::inline publish
