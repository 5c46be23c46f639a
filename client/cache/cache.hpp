#pragma once

#include <functional>
#include <memory>

#include "client/cache/layout.hpp"
#include "registry/choose/candidate.hpp"
#include "schema/base/leases.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline cache {

/// Unpacked artifacts by digest, shared by all environments, and what was read from each. Whatever
/// this object names is safe from pruning while it lasts. Anything can be deleted between commands.
class Cache {
 public:
  explicit Cache(const Path& folder)
      : m_root(folder / "v1"), m_leases(m_root / cache_layout::leases) {}

  const Path& root() const { return m_root; }
  Path folder(std::string_view name) const;

  /// To be held while a digest is downloaded or unpacked.
  FileLock lock(const Digest& sha256, Reporter& reporter) const;
  Path lock_path(const Digest& sha256) const { return leased(cache_layout::locks, sha256); }
  /// Where a download goes, and where an unfinished one waits for the next run.
  Path download_path(const Digest& key) const;
  /// A free name for unpacking what is not verified yet. It takes the key's lock.
  Path draft_path(const Digest& key) const;

  /// Null if it is absent or any of its files has changed, as through a hard link to it.
  std::shared_ptr<Unpacked> find(const Digest& sha256) const;
  /// `unpack` writes the files under the folder that it is given, which starts with those of any
  /// `draft`. A link is only described.
  std::shared_ptr<Unpacked> store(const Digest& sha256,
                                  const std::function<Manifest(const Path&)>& unpack,
                                  const Path& draft = {}) const;
  void evict(const Digest& sha256) const;

  /// Nothing if it was never read, or was read by another inspector.
  std::optional<Build> reading(const Digest& sha256) const;
  void remember(const Digest& sha256, const Build& build) const;

 private:
  Path leased(std::string_view name, const Digest& key) const;
  Path reading_path(const Digest& sha256) const {
    return m_root / cache_layout::readings / (sha256.hex() + ".json");
  }

  Path m_root;
  mutable Leases m_leases;
};

}  // namespace tfget::inline cache
