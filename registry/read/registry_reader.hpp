#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/net/fetcher.hpp"
#include "registry/read/trust_store.hpp"
#include "schema/trust/deleted.hpp"
#include "schema/trust/index.hpp"
#include "schema/trust/policy.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline read {

/// A registry, and the roots of which one must vouch for it.
struct RegistryAddress {
  std::string name;
  Url url;
  std::vector<Digest> roots;
  /// For how long after its expiry its metadata will still do.
  int grace_days = 0;
  /// For a mirror of several trees, the root of more/1, more/2 and so on. Each must be there.
  std::vector<Digest> more;
  /// Whether only a lock, which anyone may have written, has named it.
  bool from_lock = false;
  /// By file name, metadata that the registry has signed for one mirror. It is read in place of the
  /// public files, and checked as they are.
  std::map<std::string, std::string> granted;
};

/// A file of a registry, by its path from the registry's folder.
struct PublicFile {
  std::string path;
  std::string bytes;
};

/// What becomes of builds whose publisher was revoked, or is not one that is pinned.
enum class Distrusted { dropped, kept };

/// Reads a registry from a folder, a bucket or any web server, trusting none. All that it returns
/// follows from a pinned root. Safe from several threads.
class RegistryReader {
 public:
  /// Fetches and verifies the current metadata.
  RegistryReader(RegistryAddress address, TrustStore trust, Fetcher& fetcher, Time now);

  const RegistryAddress& address() const { return m_address; }
  /// The pinned root that vouched for it.
  const Digest& root() const { return m_root; }
  /// The fingerprint of the root to which that one led.
  Digest newest_root() const { return root_fingerprint(m_newest_root); }
  /// When the first of its metadata expires.
  Time expires() const { return m_expires; }
  /// Whether it has expired, and is read only by its grace.
  bool is_in_grace() const { return m_in_grace; }

  bool holds(std::string_view project) const { return m_targets.contains(project_target(project)); }
  Strings projects() const;
  /// The revoked ones too.
  const Publishers& publishers() const { return m_publishers; }
  const Revocations& revocations() const { return m_revocations; }
  /// Why what `key` signed is no longer trusted; empty if the key was not revoked.
  std::string revocation_of(const PublicKey& key) const;
  const RegistryPolicy& policy() const { return m_policy; }
  /// Fetched at each call.
  Deletions deletions() const;
  /// Oldest first; none if the project is not held. Those that are kept have their `distrust` set.
  std::vector<ListedBuild> builds_of(const std::string& project,
                                     Distrusted distrusted = Distrusted::dropped) const;

  Url url_of(const BlobId& blob) const { return m_files.resolve(blob.path()); }
  /// A small blob, such as a manifest, checked against its digest.
  std::string read(const BlobId& blob) const { return read_checked(blob.path(), blob); }

  Strings target_names() const;
  /// The file that a TUF target's name stands for now.
  std::optional<BlobId> target(std::string_view name) const;
  const std::string& path_of(std::string_view name) const { return listed(name).path; }
  std::string read_target(std::string_view name) const;
  /// The metadata of this moment but for the roots, in an order that is safe to write in.
  const std::vector<PublicFile>& role_files() const { return m_role_files; }
  /// Fetches every root from the first, checked as a chain, and ends with the newest as root.json.
  std::vector<PublicFile> root_files() const;
  /// Whether this is the registry that was pinned to `roots`, perhaps before a rotation.
  bool descends_from(const std::vector<Digest>& roots) const;

 private:
  struct Target {
    BlobId file;
    std::string path;
  };
  void refresh(const Digest& fingerprint, Time now);
  void take_moment(Updater& updater);
  const Target& listed(std::string_view name) const;
  std::string read_checked(const std::string& path, const BlobId& file) const;

  /// Whether it has signed a later moment than the one that was read.
  bool has_moved_on() const;

  RegistryAddress m_address;
  /// Its address, or that of the bucket which its folder names.
  Url m_files;
  TrustStore m_trust;
  Fetcher* m_fetcher;
  Digest m_root;
  std::string m_newest_root;
  std::vector<PublicFile> m_role_files;
  Time m_expires = 0;
  bool m_in_grace = false;
  std::map<std::string, Target, std::less<>> m_targets;
  Publishers m_publishers;
  Revocations m_revocations;
  RegistryPolicy m_policy;
};

}  // namespace tfget::inline read
