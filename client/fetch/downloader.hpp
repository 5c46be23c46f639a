#pragma once

#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "client/cache/cache.hpp"
#include "client/fetch/sdist.hpp"
#include "client/host/python.hpp"
#include "client/sources/sources.hpp"
#include "registry/inspect/artifact.hpp"
#include "schema/archive/early_unpack.hpp"
#include "schema/base/files.hpp"
#include "schema/model/metadata.hpp"

namespace tfget::inline fetch {

/// Brings candidates into the cache: downloads, verifies, builds if need be, unpacks and inspects.
/// Nothing counts, or is inspected, before its digest has been checked.
class Downloader {
 public:
  Downloader(const Cache& cache, Fetcher& fetcher, Sources& sources, SdistBuilder& builder,
             Reporter& reporter)
      : m_cache(&cache),
        m_fetcher(&fetcher),
        m_sources(&sources),
        m_builder(&builder),
        m_reporter(&reporter) {}

  /// With the same folders of originals, and other sources.
  Downloader(const Downloader& base, Sources& sources)
      : Downloader(*base.m_cache, *base.m_fetcher, sources, *base.m_builder, *base.m_reporter) {
    m_originals = base.m_originals;
    m_opened = base.m_opened;
  }

  const Cache& cache() const { return *m_cache; }

  /// Gives it unpacked as its `build.kind` asks, and read unless it is an interpreter. A download
  /// must be one that `hashes` allow before it is opened.
  CandidatePtr acquire(const CandidatePtr& candidate, const BuildContext& context = {},
                       const HashesByFamily& hashes = {});
  /// The same for several at once, in their order.
  std::vector<CandidatePtr> acquire(std::vector<CandidatePtr> candidates,
                                    const BuildContext& context = {},
                                    const HashesByFamily& hashes = {});
  /// With its needs, if the cache has them from an earlier run.
  CandidatePtr recalled(const CandidatePtr& candidate) const;
  /// With its dependencies, if learning them takes no download.
  CandidatePtr peeked(const CandidatePtr& candidate);
  /// With them, whatever it takes. An sdist is built only if its files do not state them.
  CandidatePtr with_dependencies(const CandidatePtr& candidate, const BuildContext& context,
                                 const HashesByFamily& hashes);

  /// A file or a URL that the user named, acquired, whatever its kind. It must have `sha256`,
  /// and each hash in the URL's fragment. An sdist is left for `described`.
  CandidatePtr direct(const Url& url, std::optional<Digest> sha256);
  /// Source that the user named, with its name, and as far as they can be told before it is built,
  /// its version and dependencies. It runs the project's backend if its files do not state them.
  CandidatePtr described(const CandidatePtr& source, const BuildContext& context);
  /// With the cached wheel of it that has this manifest; as it is if there is none.
  CandidatePtr built_before(const CandidatePtr& source, const Digest& manifest);

  /// Where its file is read, which for a maker's download may be a copy of the site.
  Url address_of(const Candidate& candidate) const;

  /// A wheel that came with an interpreter, and is trusted as that is.
  std::shared_ptr<const Unpacked> bundled(const Path& path);

  /// Drops its cached files, and gives it as `acquire` would fetch it from the source.
  CandidatePtr evicted(const CandidatePtr& candidate);

  /// For a mirror, which needs the files themselves. From now on each download is also left in the
  /// first of `folders`, named by its digest, and one that any of them has is not fetched.
  void keep_originals(std::vector<Path> folders) { m_originals = std::move(folders); }
  /// Sees that one of those folders has the candidate's wheel. An sdist must have been built.
  BlobId keep_original(const CandidatePtr& wheel);

 private:
  /// A candidate while more is being learned of it, before anyone else sees it.
  struct Draft : Candidate {
    AllowedHashes allowed;

    static Draft of(const CandidatePtr& candidate, const HashesByFamily& hashes = {});
    CandidatePtr finish() { return shared(std::move(*this)); }
  };

  /// The source that this run has unpacked. Only one thread at a time works on source.
  struct OpenedSource {
    std::list<TempDir> scratch;
    std::map<Digest, Path> roots;
  };

  void complete(Draft& candidate, const BuildContext& context);
  /// Names a download before its content is known.
  static Digest key_of(const Candidate& candidate);
  const Path& scratch_directory();
  /// Gives the directory of its project.
  Path open_source(Draft& candidate);
  CandidatePtr named_archive(const Path& path, Draft& candidate);
  Path built_folder(const Candidate& source, const BuildContext& context) const;
  /// Nothing tells whether a directory has changed. A mirror's readers build a registry's sdist
  /// themselves, and only a build tells what that takes.
  bool is_built_afresh(const Candidate& source) const;
  bool is_built(Draft& source, const BuildContext& context) const;
  std::shared_ptr<Unpacked> open_built(Draft& candidate, const Path& wheel);
  /// Empty if no sound copy is kept.
  Path kept(const std::optional<Digest>& sha256) const;
  void keep(const Path& file, const Digest& sha256) const;
  /// `on_size` is as in Download.
  Path download(Draft& candidate, const Digest& key,
                std::function<void(std::uint64_t)> on_size = {});
  Digest download_from_source(const Candidate& candidate, Download wanted, const Path& path);
  Digest download_from_maker(const Candidate& candidate, Download wanted, const Path& path);
  std::vector<Url> configured_addresses(const Candidate& candidate);
  /// Checks its pinned hashes, and notes those and the ones that its download has passed.
  void note_hashes(const Draft& candidate, const Path& download) const;
  /// What a file that is listed without a digest was, when its address last gave `validator`.
  std::optional<BlobId> seen_at(const Draft& candidate, const std::string& validator) const;
  void note_seen(const Candidate& candidate, const std::string& validator) const;
  /// For what may have come from the cache, which knows a file by its SHA-256 alone.
  void confirm_hashes(Draft& candidate);
  std::shared_ptr<Unpacked> unpack(const Path& file, const Digest& sha256,
                                   const Candidate& candidate, EarlyUnpack* early = nullptr);
  /// In whichever way its kind and its source allow.
  std::shared_ptr<Unpacked> fetch(Draft& candidate, const BuildContext& context);
  std::shared_ptr<Unpacked> fetch_wheel(Draft& candidate);
  std::shared_ptr<Unpacked> build_sdist(Draft& candidate, const BuildContext& context);
  void inspect(Draft& candidate);

  std::shared_ptr<Unpacked> fetch_archive(Draft& candidate, const Digest& key);
  /// Null unless the cache has its files, and its reading if that is needed.
  std::shared_ptr<Unpacked> cached_archive(Draft& candidate, const Digest& sha256);
  std::shared_ptr<Unpacked> store_archive(const Digest& sha256, const Artifact& artifact);
  Build inspect_archive(const Digest& sha256, const Artifact& artifact);
  /// For `direct`. A toolkit takes minutes to unpack, so one that is cached is not opened again.
  bool recall_runtime(Draft& candidate, const Path& path);
  void take_archive(Draft& candidate, const Artifact& artifact);

  const Cache* m_cache;
  Fetcher* m_fetcher;
  Sources* m_sources;
  SdistBuilder* m_builder;
  Reporter* m_reporter;
  std::vector<Path> m_originals;
  std::shared_ptr<OpenedSource> m_opened = std::make_shared<OpenedSource>();
  /// Inspection uses every core and much of the memory allowance, so one runs at a time.
  std::mutex m_inspecting;
};

}  // namespace tfget::inline fetch
