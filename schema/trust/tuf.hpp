#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schema/trust/role.hpp"
#include "schema/trust/statement.hpp"

namespace tfget::inline trust {

/// A target's name with a digest before its last segment, as consistent snapshots have it.
std::string hashed_name(std::string_view target, std::string_view hex);
/// A target's file in a registry with consistent snapshots: "targets/projects/HEX.NAME.json".
std::string target_path(std::string_view target, const Digest& sha256);
/// "metadata/VERSION.ROLE.json".
std::string metadata_path(std::int64_t version, std::string_view role);

/// What people pin: the SHA-256 of a root as tfget writes it, so that `sha256sum root.json` gives
/// it, and so that a copy whose line endings were changed keeps it.
Digest root_fingerprint(std::string_view root);

/// A root that is signed by its own keys. Whether it is the right one is the caller's to know.
RoleDocument self_signed_root(std::string_view bytes);
/// The root after `previous`: one version on, and signed by the keys of both.
RoleDocument next_root(const RoleDocument& previous, std::string_view bytes);

/// When metadata is read, and for how long after its expiry it will still do.
struct Freshness {
  Time now = 0;
  /// The root gets none, since its expiry is what retires keys.
  int grace_days = 0;

  /// Throws an integrity Error that gives the age, both clocks and the remedy.
  void check(const RoleDocument& document,
             std::string_view clock = "this machine's clock says") const;
};

/// TUF 1.0's checks, without their I/O. Give it each file in the order of the methods below; any
/// that does not follow from the pinned root is an integrity Error, and changes nothing.
class TrustedMetadata {
 public:
  /// `root` is trusted because it was pinned, but must still be signed by its own keys.
  TrustedMetadata(std::string_view root, Freshness freshness)
      : m_freshness(freshness), m_root(self_signed_root(root)) {}

  const RoleDocument& root() const { return m_root; }
  void update_root(std::string_view bytes) { m_root = next_root(m_root, bytes); }

  /// Takes the timestamp and snapshot that an earlier run trusted, to refuse anything older. Each
  /// is forgotten if the root no longer names its keys, which is how a registry recovers from
  /// versions that a thief has run ahead.
  void remember(std::string_view timestamp, std::string_view snapshot);

  /// One of the version that is already trusted leaves that one in place.
  void update_timestamp(std::string_view bytes);
  const RoleDocument& timestamp() const { return m_timestamp.value(); }

  MetaFile snapshot_file() const;
  void update_snapshot(std::string_view bytes);
  const RoleDocument& snapshot() const { return m_snapshot.value(); }

  /// What the snapshot says of the top-level targets role, or of a delegated one.
  MetaFile targets_file(std::string_view role) const;
  RoleDocument check_targets(std::string_view bytes, std::string_view role,
                             const Authority& authority, std::string_view delegator) const;

 private:
  RoleDocument load(std::string_view bytes, std::string_view role) const;

  Freshness m_freshness;
  RoleDocument m_root;
  std::optional<RoleDocument> m_timestamp;
  std::optional<RoleDocument> m_snapshot;
};

}  // namespace tfget::inline trust
