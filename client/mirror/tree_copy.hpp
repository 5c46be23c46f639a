#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/sources/mirror_layout.hpp"
#include "registry/read/registry_reader.hpp"

namespace tfget::inline mirror {

/// One tree of a mirror, being brought up to date. Each file appears whole or not at all, and
/// readers see no change before `commit`. Safe from several threads.
class TreeCopy {
 public:
  /// A blob is taken to be sound if it is as old as the last update, unless `recheck` is set.
  TreeCopy(Path folder, Fetcher& fetcher, bool recheck);

  const Path& folder() const { return m_folder; }
  bool holds(const BlobId& blob) const;
  /// The bytes of it that an interrupted run left.
  std::uint64_t started(const BlobId& blob) const;

  /// Refuses a source that is another registry than the one copied so far, or an older moment.
  void expect_successor(const RegistryReader& source) const;

  void copy_indexes(const RegistryReader& source) const;
  void fetch(const BlobId& blob, const Url& from, const std::string& label) const;
  /// Takes a local file that is known to be `blob`, by renaming it if it can.
  void adopt(const BlobId& blob, const Path& file, const std::string& label) const;

  /// The builds of the last update whose files are still here.
  std::set<Digest> earlier_builds() const;
  /// Shows readers the source's moment, with `builds` as those that are mirrored.
  void commit(const RegistryReader& source, std::set<Digest> builds, Time now) const;

  /// The blobs of deleted builds that are here and that none of `builds` needs, each artifact last.
  std::vector<Path> deleted_blobs(const Deletions& deletions,
                                  const std::vector<Statement>& builds) const;
  /// The blobs that none of `builds` needs.
  std::vector<Path> surplus(const std::vector<Statement>& builds) const;

 private:
  Path partial(const BlobId& blob) const { return m_folder / partial_name / blob.sha256.hex(); }

  Path m_folder;
  Fetcher* m_fetcher;
  Inventory m_earlier;
  std::int64_t m_sound_before_ns = 0;
};

}  // namespace tfget::inline mirror
