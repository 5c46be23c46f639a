#pragma once

#include <optional>
#include <string>

#include "schema/base/file.hpp"
#include "schema/trust/role.hpp"
#include "schema/trust/tuf_writer.hpp"

namespace tfget {

/// A registry's private keys. Each lies in a file named for its use; one that is to replace it
/// waits in proposed/ under its id. The catalogue says which id is wanted, and that key is found in
/// either place, so a rotation may stop at any point. Used with the registry's lock held.
class KeyRing {
 public:
  explicit KeyRing(Path folder) : m_folder(std::move(folder)) {}

  /// Makes a key, and keeps it among the proposed ones.
  PrivateKey propose() const;
  std::optional<PrivateKey> find(const std::string& use, const std::string& id) const;
  /// Nothing unless all that `root` names are here.
  std::optional<OnlineKeys> online_keys(const RoleDocument& root) const;

  /// If the key is a proposed one, puts it in the place of the key that it replaces.
  void settle(const std::string& use, const std::string& id) const;
  void drop_proposed() const;

 private:
  Path proposed() const { return m_folder / "proposed"; }

  Path m_folder;
};

}  // namespace tfget
