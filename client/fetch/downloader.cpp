#include "client/fetch/downloader.hpp"

#include <algorithm>

#include "client/conda/conda.hpp"
#include "client/env/layout.hpp"
#include "client/fetch/packed.hpp"
#include "registry/choose/built_from.hpp"
#include "registry/choose/family.hpp"
#include "registry/inspect/artifact.hpp"
#include "registry/inspect/artifact_name.hpp"
#include "registry/inspect/inspect.hpp"
#include "registry/inspect/sdist.hpp"
#include "registry/net/secret_path.hpp"
#include "schema/archive/early_unpack.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline fetch {
namespace {

constexpr std::size_t parallel_downloads = 8;

/// Removes a file at the end of a scope.
class TempFile {
 public:
  explicit TempFile(Path path) : m_path(std::move(path)) {}
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;
  ~TempFile() { discard(m_path); }
  const Path& path() const { return m_path; }

 private:
  Path m_path;
};

/// A signed manifest has the whole digests that `once` leaves out.
Hashing hashing_for(const Candidate& candidate) {
  return candidate.listed && !candidate.is_sdist ? Hashing::once : Hashing::all;
}

/// The wheel's digest has been checked, so a difference here means that its publisher signed a
/// false list of files, or that the cache was altered.
void match_signed_manifest(const Candidate& candidate, Unpacked& unpacked) {
  const BlobId& signed_manifest = candidate.listed->statement().manifest;
  if (Digest::of(unpacked.manifest_text) == signed_manifest.sha256) {
    return;
  }
  std::string text = candidate.registry->read(signed_manifest);
  if (Manifest::parse(text, "the signed manifest").str() != unpacked.manifest.str()) {
    fail(ErrorKind::integrity, "the files of {} are not those in its signed manifest",
         candidate.file.filename);
  }
  unpacked.manifest_text = std::move(text);
}

}  // namespace

Downloader::Draft Downloader::Draft::of(const CandidatePtr& candidate,
                                        const HashesByFamily& hashes) {
  const auto allowed = hashes.find(family_key(candidate->build.name));
  return {revision_of(candidate), allowed != hashes.end() ? allowed->second : AllowedHashes()};
}

Digest Downloader::key_of(const Candidate& candidate) {
  return candidate.file.sha256.value_or(Digest::of(candidate.file.url.str()));
}

Path Downloader::kept(const std::optional<Digest>& sha256) const {
  for (const Path& folder : sha256 ? m_originals : std::vector<Path>()) {
    if (Path path = folder / sha256->hex();
        is_file(path) && digest_of(File::open(path)) == sha256) {
      return path;
    }
  }
  return {};
}

void Downloader::keep(const Path& file, const Digest& sha256) const {
  const Path path = m_originals.front() / sha256.hex();
  make_directories(path.parent_path());
  discard(path);
  link_or_copy(file, path);
}

BlobId Downloader::keep_original(const CandidatePtr& wheel) {
  Draft candidate = Draft::of(wheel);
  if (!candidate.is_sdist) {
    const Digest key = key_of(candidate);
    const FileLock lock = m_cache->lock(key, *m_reporter);
    if (const Path path = kept(candidate.file.sha256); !path.empty()) {
      return {key, size_of(path)};
    }
    discard(download(candidate, key));
    return {candidate.file.sha256.value(), candidate.file.size.value()};
  }
  const Digest& sha256 = candidate.unpacked->sha256;
  keep(candidate.built_wheel, sha256);
  return {sha256, size_of(candidate.built_wheel)};
}

std::vector<Url> Downloader::configured_addresses(const Candidate& candidate) {
  try {
    if (candidate.origin == Origin::conda) {
      Conda* conda = m_sources->conda();
      return conda != nullptr ? conda->secret_channels() : std::vector<Url>();
    }
    const Indexes* index = m_sources->index();
    return index != nullptr ? index->addresses() : std::vector<Url>();
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise the failed download is what to report.
    return {};
  }
}

/// An address from a lock or a receipt has lost its secrets, which the user's own sources may have.
Digest Downloader::download_from_source(const Candidate& candidate, Download wanted,
                                        const Path& path) {
  try {
    return m_fetcher->download(wanted, path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable) {
      throw;
    }
    m_sources->expect_mirrored(candidate);
    const auto whole = candidate.listed || wanted.url.is_file()
                           ? std::nullopt
                           : with_secrets_of(wanted.url, configured_addresses(candidate));
    if (!whole) {
      throw;
    }
    wanted.url = *whole;
  }
  return m_fetcher->download(wanted, path);
}

Path Downloader::download(Draft& candidate, const Digest& key,
                          std::function<void(std::uint64_t)> on_size) {
  IndexFile& file = candidate.file;
  Path path = m_cache->download_path(key);
  constexpr std::uint64_t worth_mentioning = 20'000'000;
  const Path copy = kept(file.sha256);
  if (copy.empty() && file.size > worth_mentioning) {
    m_reporter->note(fmt::format("fetching {} ({})", file.filename, human_size(*file.size)));
  }
  const Download wanted{copy.empty() ? file.url : Url::from_path(copy),
                        file.filename,
                        file.sha256,
                        file.size,
                        std::move(on_size),
                        file.hashes,
                        candidate.origin == Origin::index};
  file.sha256 = candidate.origin == Origin::vendor && copy.empty()
                    ? download_from_maker(candidate, wanted, path)
                    : download_from_source(candidate, wanted, path);
  file.size = size_of(path);
  if (!candidate.allowed.sha256.empty() && !has_digest_among(candidate, candidate.allowed.sha256)) {
    discard(path);
    expect_digest(file.filename, *candidate.allowed.sha256.begin(), *file.sha256);
  }
  note_hashes(candidate, path);
  if (!m_originals.empty() && copy.empty()) {
    keep(path, *file.sha256);
  }
  return path;
}

std::shared_ptr<Unpacked> Downloader::unpack(const Path& file, const Digest& sha256,
                                             const Candidate& candidate, EarlyUnpack* early) {
  try {
    const File source = File::open(file);
    const Wheel wheel(source);
    expect_identity(wheel.metadata(), candidate.build);
    std::vector<EarlyFile> written = early != nullptr ? early->finish() : std::vector<EarlyFile>();
    const auto write_rest = [&](const Path& folder) {
      const Hashing hashing = hashing_for(candidate);
      Manifest manifest = unpack_zip(wheel.zip(), folder, hashing, std::move(written));
      if (hashing == Hashing::once) {
        complete_manifest(manifest, wheel, folder, candidate.listed->statement().manifest.sha256);
      }
      return manifest;
    };
    auto unpacked =
        m_cache->store(sha256, write_rest, early != nullptr ? early->folder() : Path(), {file});
    if (const auto warning = wheel.record_warning(unpacked->manifest); !warning.empty()) {
      m_reporter->warn(warning);
    }
    return unpacked;
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::interrupted ? error : error.within(candidate.file.filename);
  }
}

std::shared_ptr<Unpacked> Downloader::fetch_wheel(Draft& candidate) {
  const Digest key = key_of(candidate);
  const FileLock lock = m_cache->lock(key, *m_reporter);
  if (auto unpacked = m_cache->find(key)) {
    return unpacked;
  }
  const std::string validator =
      candidate.file.sha256 ? "" : m_fetcher->validator_of(candidate.file.url);
  if (const auto seen = seen_at(candidate, validator)) {
    const FileLock content_lock = m_cache->lock(seen->sha256, *m_reporter);
    if (auto unpacked = m_cache->find(seen->sha256)) {
      candidate.file.sha256 = seen->sha256;
      candidate.file.size = seen->size;
      return unpacked;
    }
  }
  const TempFile draft(m_cache->draft_path(key));
  EarlyUnpack early(m_cache->download_path(key), draft.path(), hashing_for(candidate));
  const TempFile file(download(candidate, key, [&](std::uint64_t size) { early.grow_to(size); }));
  const Digest& sha256 = *candidate.file.sha256;
  if (sha256 == key) {
    return unpack(file.path(), sha256, candidate, &early);
  }
  note_seen(candidate, validator);
  const FileLock content_lock = m_cache->lock(sha256, *m_reporter);
  auto unpacked = m_cache->find(sha256);
  return unpacked ? unpacked : unpack(file.path(), sha256, candidate, &early);
}

void Downloader::inspect(Draft& candidate) {
  const Unpacked& unpacked = *candidate.unpacked;
  const Metadata metadata = Metadata::parse(read_wheel_info(unpacked, "METADATA"));
  expect_identity(metadata, candidate.build);
  auto reading = m_cache->reading(unpacked.sha256);
  if (!reading) {
    const std::scoped_lock lock(m_inspecting);
    reading = inspect_unpacked(metadata, candidate.build.tag, unpacked.manifest, unpacked.folder);
    reading->leaks.clear();
    m_cache->remember(unpacked.sha256, *reading);
  }
  candidate.learn(std::move(*reading));
}

std::shared_ptr<Unpacked> Downloader::fetch(Draft& candidate, const BuildContext& context) {
  if (candidate.is_sdist) {
    return build_sdist(candidate, context);
  }
  // A mirror needs the artifact itself, and so does a requirement's hash.
  if (auto unpacked = m_originals.empty() && candidate.allowed.empty()
                          ? acquire_packed(candidate, *m_cache, *m_fetcher, *m_reporter)
                          : nullptr) {
    return unpacked;
  }
  return candidate.build.kind == ArtifactKind::wheel ? fetch_wheel(candidate)
                                                     : fetch_archive(candidate, key_of(candidate));
}

void Downloader::complete(Draft& candidate, const BuildContext& context) {
  if (candidate.unpacked) {
    return confirm_hashes(candidate);
  }
  const auto unpacked = fetch(candidate, context);
  confirm_hashes(candidate);
  if (candidate.listed && candidate.registry != nullptr && !candidate.is_sdist) {
    match_signed_manifest(candidate, *unpacked);
  }
  candidate.unpacked = unpacked;
  if (candidate.build.kind == ArtifactKind::wheel && candidate.knowledge != Knowledge::read) {
    inspect(candidate);
  }
}

CandidatePtr Downloader::acquire(const CandidatePtr& candidate, const BuildContext& context,
                                 const HashesByFamily& hashes) {
  Draft draft = Draft::of(candidate, hashes);
  complete(draft, context);
  return candidate->unpacked ? candidate : draft.finish();
}

std::vector<CandidatePtr> Downloader::acquire(std::vector<CandidatePtr> candidates,
                                              const BuildContext& context,
                                              const HashesByFamily& hashes) {
  std::vector<CandidatePtr*> largest_first;
  std::ranges::transform(candidates, std::back_inserter(largest_first),
                         [](CandidatePtr& candidate) { return &candidate; });
  std::ranges::sort(largest_first, std::greater(),
                    [](const CandidatePtr* candidate) { return (*candidate)->file.size; });
  const auto take = [&](CandidatePtr* candidate) {
    *candidate = acquire(*candidate, context, hashes);
  };
  const auto sources = std::ranges::stable_partition(
      largest_first, [](const CandidatePtr* candidate) { return !(*candidate)->is_sdist; });
  parallel_for(
      candidates.size() - sources.size(), [&](std::size_t index) { take(largest_first[index]); },
      parallel_downloads);
  std::ranges::for_each(sources, take);
  return candidates;
}

CandidatePtr Downloader::direct(const Url& url, std::optional<Digest> sha256) {
  Hashes hashes = hashes_in_fragment(percent_decode(url.fragment));
  std::ranges::for_each(hashes, &Hash::expect_well_formed);
  sha256 = sha256 ? sha256 : take_sha256(hashes);
  Draft candidate{
      {.origin = Origin::direct,
       .file = {.filename = url.filename(), .url = url, .sha256 = sha256, .hashes = hashes}}};
  // The name of a file tells the reader much, and a download keeps it if it is safe to.
  const TempDir folder(m_cache->folder("downloads"));
  Path path = url.file_path();
  if (!url.is_file()) {
    const Digest key = key_of(candidate);
    const FileLock lock = m_cache->lock(key, *m_reporter);
    path = folder.path() /
           (WheelName::try_parse(url.filename()) ? url.filename() : tidy_filename(url.filename()));
    move_path(download(candidate, key), path);
  } else if (sha256) {
    expect_digest(path.string(), *sha256, digest_of(File::open(path)));
  }
  if (url.is_file() && !hashes.empty()) {
    expect_all_hashes(path.string(), hashes, hashes_of(File::open(path), hashes));
  }
  candidate.file.hashes.clear();
  if (recall_runtime(candidate, path)) {
    return candidate.finish();
  }
  if (!fragment_value(url.fragment, "subdirectory").empty() || is_source_archive(path)) {
    return named_archive(path, candidate);
  }
  const Artifact artifact =
      Artifact::open(path, {.label = url.is_file() ? "" : url.shown(), .scratch = folder.path()});
  candidate.file = {.filename = artifact.filename(),
                    .url = Url::from_path(artifact.file()),
                    .sha256 = digest_of(File::open(artifact.file())),
                    .size = size_of(artifact.file())};
  if (artifact.is_wheel()) {
    const WheelName name = WheelName::try_parse(artifact.filename()).value();
    candidate.build = {.name = name.name, .version = name.version, .tag = name.tag};
    // Some makers add a flavour to the file's name alone.
    if (const auto given = WheelName::try_parse(url.filename());
        given && Flavour::of(given->version) && given->version.without_local() == name.version) {
      candidate.build.version = given->version;
    }
    complete(candidate, {});
  } else {
    take_archive(candidate, artifact);
  }
  candidate.file.url = url;
  return candidate.finish();
}

std::shared_ptr<const Unpacked> Downloader::bundled(const Path& path) {
  const File file = File::open(path);
  const Digest sha256 = digest_of(file);
  const FileLock lock = m_cache->lock(sha256, *m_reporter);
  const auto unpacked = m_cache->find(sha256);
  const auto write = [&](const Path& folder) {
    return Wheel(file, Wheel::Gaps::allowed).unpack(folder);
  };
  return unpacked ? unpacked : m_cache->store(sha256, write, {}, {path});
}

CandidatePtr Downloader::evicted(const CandidatePtr& candidate) {
  const FileLock lock = m_cache->lock(candidate->unpacked->sha256, *m_reporter);
  m_cache->evict(candidate->unpacked->sha256);
  Draft draft = Draft::of(candidate);
  draft.unpacked.reset();
  return draft.finish();
}

}  // namespace tfget::inline fetch
