#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "client/cache/cache.hpp"
#include "client/fetch/sdist.hpp"
#include "client/host/python.hpp"
#include "client/sources/sources.hpp"

namespace tfget {

class Artifact;
class EarlyUnpack;

/// Brings candidates into the cache: downloads, verifies, builds if need be, unpacks and inspects.
/// Nothing counts, or is inspected, before its digest has been checked.
class Acquirer {
 public:
  Acquirer(const Cache& cache, Fetcher& fetcher, Sources& sources, const SdistBuilder& builder,
           Reporter& reporter)
      : m_cache(&cache),
        m_fetcher(&fetcher),
        m_sources(&sources),
        m_builder(&builder),
        m_reporter(&reporter) {}

  /// Afterwards each is unpacked as its `build.kind` asks, and all but interpreters are read.
  /// `python` builds sdists, and may be null.
  void acquire(std::vector<CandidatePtr> candidates, const Python* python);
  void acquire_one(Candidate& candidate, const Python* python);

  /// The needs of an index's wheel, if the cache has them from an earlier run.
  std::optional<Build> cached_reading(const Candidate& wheel) const;
  /// Learns those.
  void recall(Candidate& candidate) const;
  /// Learns a wheel's dependencies if that takes no download.
  void peek_dependencies(Candidate& candidate);
  /// Learns them whatever it takes. An sdist is built only if its PKG-INFO does not fix them.
  void learn_dependencies(Candidate& candidate, const Python* python);

  /// A file or a URL that the user named, acquired, whatever its kind. It must have `sha256`,
  /// and each hash in the URL's fragment.
  CandidatePtr direct(const Url& url, std::optional<Digest> sha256);

  /// A wheel that came with an interpreter, and is trusted as that is.
  std::shared_ptr<const Unpacked> bundled(const Path& path);

  /// Drops its cached files, so that the next `acquire` starts from the source.
  void refetch(Candidate& candidate);

  /// For a mirror, which needs the files themselves. From now on each download is also left in the
  /// first of `folders`, named by its digest, and one that any of them has is not fetched.
  void keep_originals(std::vector<Path> folders) { m_originals = std::move(folders); }
  /// Sees that one of those folders has the candidate's wheel. An sdist must have been built.
  BlobId keep_original(Candidate& candidate);

 private:
  /// Names a download before its content is known.
  static Digest key_of(const Candidate& candidate);
  void read_static_metadata(Candidate& sdist);
  Path built_folder(const Candidate& sdist, const Python& python) const;
  bool is_built(const Candidate& sdist, const Python& python) const;
  /// Empty if no sound copy is kept.
  Path kept(const std::optional<Digest>& sha256) const;
  void keep(const Path& file, const Digest& sha256) const;
  /// `on_size` is as in Download.
  Path download(Candidate& candidate, const Digest& key,
                std::function<void(std::uint64_t)> on_size = {});
  Digest download_from_source(const Candidate& candidate, Download wanted, const Path& path);
  std::vector<Url> configured_addresses(const Candidate& candidate);
  /// Checks its pinned hashes, and notes those and the ones that its download has passed.
  void note_hashes(const Candidate& candidate, const Path& download) const;
  /// For what may have come from the cache, which knows a file by its SHA-256 alone.
  void confirm_hashes(Candidate& candidate);
  std::shared_ptr<Unpacked> unpack(const Path& file, const Digest& sha256,
                                   const Candidate& candidate, EarlyUnpack* early = nullptr);
  /// In whichever way its kind and its source allow.
  std::shared_ptr<Unpacked> fetch(Candidate& candidate, const Python* python);
  std::shared_ptr<Unpacked> fetch_wheel(Candidate& candidate);
  std::shared_ptr<Unpacked> build_sdist(Candidate& candidate, const Python* python);
  void inspect(Candidate& candidate);

  std::shared_ptr<Unpacked> fetch_archive(Candidate& candidate, const Digest& key);
  /// Null unless the cache has its files, and its reading if that is needed.
  std::shared_ptr<Unpacked> cached_archive(Candidate& candidate, const Digest& sha256);
  std::shared_ptr<Unpacked> store_archive(const Digest& sha256, const Artifact& artifact);
  Build read_archive(const Digest& sha256, const Artifact& artifact);
  /// For `direct`. A toolkit takes minutes to unpack, so one that is cached is not opened again.
  bool recall_runtime(Candidate& candidate, const Path& path);
  void take_archive(Candidate& candidate, const Artifact& artifact);

  const Cache* m_cache;
  Fetcher* m_fetcher;
  Sources* m_sources;
  const SdistBuilder* m_builder;
  Reporter* m_reporter;
  std::vector<Path> m_originals;
  /// Inspection uses every core and much of the memory allowance, so one runs at a time.
  std::mutex m_inspecting;
};

}  // namespace tfget
