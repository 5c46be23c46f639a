#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "client/cache/compressed.hpp"
#include "client/cache/layout.hpp"
#include "registry/choose/candidate.hpp"
#include "schema/base/files.hpp"
#include "schema/base/leases.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline cache {

/// Artifacts by digest, shared by all environments, and what was read from each. Whatever this
/// object names is safe from pruning while it lasts. Anything can be deleted between commands.
///
/// With a workspace, a wheel's files are unpacked there for this run alone, and the cache keeps the
/// wheel or its pack. An install then moves the files into place, so each is written only once.
class Cache {
 public:
  /// `workspace` must not exist, and goes when this object does.
  explicit Cache(const Path& folder, Path workspace = {})
      : m_root(folder / "v1"),
        m_workspace(std::move(workspace)),
        m_leases(m_root / cache_layout::leases) {}
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  bool has_workspace() const { return !m_workspace.empty(); }
  /// A folder for scratch work, on the disk that wheels are unpacked to.
  Path beside_files() const { return has_workspace() ? m_workspace : folder("builders"); }
  /// Whether files can go from here into `folder` as reflinks.
  bool clones_into(const Path& folder) const;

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
  /// The same for a wheel's files, which came out of `origin`.
  std::shared_ptr<Unpacked> store(const Digest& sha256,
                                  const std::function<Manifest(const Path&)>& unpack,
                                  const Path& draft, const CompressedFile& origin) const;
  /// Writes again the files of a disposable build that an install has moved away.
  void refill(const Unpacked& unpacked) const;
  /// That of a build in either form, with nothing unpacked or checked.
  std::optional<Manifest> manifest_of(const Digest& sha256) const;
  void evict(const Digest& sha256) const;

  /// Nothing if it was never read, or was read by another inspector.
  std::optional<Build> reading(const Digest& sha256) const;
  void remember(const Digest& sha256, const Build& build) const;

 private:
  Path leased(std::string_view name, const Digest& key) const;
  Path reading_path(const Digest& sha256) const {
    return m_root / cache_layout::readings / (sha256.hex() + ".json");
  }

  std::shared_ptr<Unpacked> expand(const Digest& sha256) const;
  std::shared_ptr<Unpacked> hold(const Digest& sha256, Manifest manifest) const;

  Path m_root;
  Path m_workspace;
  mutable Leases m_leases;
  mutable std::mutex m_mutex;
  mutable std::map<Digest, std::shared_ptr<Unpacked>> m_in_workspace;
};

}  // namespace tfget::inline cache
