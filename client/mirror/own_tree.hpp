#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/publish/registry.hpp"
#include "registry/read/registry_reader.hpp"

namespace tfget::inline mirror {

struct OwnBuild {
  Listing listing;
  Statement statement;
  /// Whether its statement is new, and has yet to be signed.
  bool is_new = false;
};

/// The registry in which a mirror's administrator signs what came unsigned. It lives in the state
/// folder and holds no blobs; the mirror gets a copy of it as of any other registry.
class OwnTree {
 public:
  explicit OwnTree(const Path& state);

  bool exists() const { return Registry::exists(m_folder) && !Registry::is_unmade(m_folder, {}); }
  /// What it lists; nothing if it is yet to be made.
  std::vector<OwnBuild> builds() const;
  /// What it once listed.
  PrunedFiles pruned() const;

  /// Makes `builds` all that it lists, in one step, and signs it afresh. Without a `key_file`, a
  /// key that is kept in the state folder is used. What another key signed is signed again. It
  /// keeps track of those of `earlier` that it does not list.
  void list(const std::vector<OwnBuild>& builds, PrunedFiles earlier, const Path& key_file,
            std::optional<int> lifetime_days, Time now) const;
  RegistryAddress address() const;

 private:
  Registry open() const;

  Path m_folder;
  Path m_default_key;
};

}  // namespace tfget::inline mirror
