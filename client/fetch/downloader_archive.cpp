#include "client/fetch/downloader.hpp"
#include "registry/inspect/artifact.hpp"
#include "registry/inspect/artifact_name.hpp"
#include "schema/base/files.hpp"

// The Downloader's work on what is not a wheel: libraries, runtimes and interpreters.

namespace tfget::inline fetch {
namespace {

bool needs_inspection(const Candidate& candidate) {
  return candidate.knowledge != Knowledge::read &&
         candidate.build.kind != ArtifactKind::interpreter;
}

/// The same bytes may have come before under another name, so the listing keeps its own. It also
/// fills the gaps in what the files tell.
void learn_archive(Candidate& candidate, Build reading) {
  const Build& listed = candidate.build;
  reading.name = listed.name;
  reading.version = listed.version;
  reading.unknown.erase("version");
  if (!listed.licence.empty()) {
    reading.licence = listed.licence;
  }
  if (!reading.cuda && listed.cuda && candidate.knowledge != Knowledge::series) {
    reading.cuda = listed.cuda;
    reading.unknown.erase("cuda");
  }
  if (!reading.tag.is_pure()) {
    candidate.build.tag = reading.tag;
  }
  candidate.learn(std::move(reading));
}

/// A bare library is cached under its file's name, which its publisher may have spelled otherwise.
bool is_as_signed(const Candidate& candidate, const Unpacked& unpacked) {
  return !candidate.listed ||
         Digest::of(unpacked.manifest_text) == candidate.listed->statement().manifest.sha256;
}

}  // namespace

Url Downloader::address_of(const Candidate& candidate) const {
  return candidate.origin == Origin::vendor ? m_sources->downloads().address_of(candidate.file)
                                            : candidate.file.url;
}

Digest Downloader::download_from_maker(const Candidate& candidate, Download wanted,
                                       const Path& path) {
  wanted.url = address_of(candidate);
  m_sources->downloads().warn_if_repinned(candidate.file);
  try {
    return m_fetcher->download(wanted, path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable) {
      throw;
    }
    throw Error(error.kind(), error.what(),
                fmt::format("set TFGET_VENDORS to a copy of the vendor's site; or get {} another "
                            "way, and name the file{}",
                            candidate.file.url.shown(),
                            candidate.build.kind == ArtifactKind::runtime ? " with --runtime" : ""),
                error.details())
        .with_code(maker_down_code);
  }
}

std::shared_ptr<Unpacked> Downloader::store_archive(const Digest& sha256,
                                                    const Artifact& artifact) {
  return m_cache->store(sha256, [&](const Path& folder) { return artifact.unpack(folder); });
}

Build Downloader::inspect_archive(const Digest& sha256, const Artifact& artifact) {
  const std::scoped_lock lock(m_inspecting);
  Build reading = artifact.inspect();
  reading.leaks.clear();
  m_cache->remember(sha256, reading);
  return reading;
}

std::shared_ptr<Unpacked> Downloader::cached_archive(Draft& candidate, const Digest& sha256) {
  auto unpacked = m_cache->find(sha256);
  if (!unpacked || !is_as_signed(candidate, *unpacked)) {
    return nullptr;
  }
  if (needs_inspection(candidate)) {
    auto reading = m_cache->reading(sha256);
    if (!reading || reading->kind != candidate.build.kind) {
      return nullptr;
    }
    learn_archive(candidate, std::move(*reading));
  }
  return unpacked;
}

std::shared_ptr<Unpacked> Downloader::fetch_archive(Draft& candidate, const Digest& key) {
  const FileLock lock = m_cache->lock(key, *m_reporter);
  if (auto unpacked = cached_archive(candidate, key)) {
    return unpacked;
  }
  const TempDir folder(m_cache->folder("downloads"));
  const Path path = folder.path() / tidy_filename(candidate.file.filename);
  move_path(download(candidate, key), path);
  const Digest& sha256 = candidate.file.sha256.value();
  std::optional<FileLock> content_lock;
  if (sha256 != key) {
    content_lock.emplace(m_cache->lock_path(sha256));
  }
  const Build& listed = candidate.build;
  const Artifact artifact = Artifact::open(path, {.name = listed.name,
                                                  .version = listed.version.str(),
                                                  .kind = listed.kind,
                                                  .label = candidate.file.filename,
                                                  .scratch = folder.path()});
  auto unpacked = store_archive(sha256, artifact);
  if (needs_inspection(candidate)) {
    learn_archive(candidate, inspect_archive(sha256, artifact));
  }
  return unpacked;
}

bool Downloader::recall_runtime(Draft& candidate, const Path& path) {
  if (path.extension() == ".whl") {
    return false;
  }
  const File file = File::open(path);
  const Digest sha256 = candidate.file.sha256 ? *candidate.file.sha256 : digest_of(file);
  auto reading = m_cache->reading(sha256);
  if (!reading || reading->kind != ArtifactKind::runtime) {
    return false;
  }
  const FileLock lock = m_cache->lock(sha256, *m_reporter);
  candidate.unpacked = m_cache->find(sha256);
  if (!candidate.unpacked) {
    return false;
  }
  candidate.file.filename = tidy_filename(path.filename().string());
  candidate.file.sha256 = sha256;
  candidate.file.size = file.size();
  candidate.build.tag = reading->tag;
  candidate.learn(std::move(*reading));
  return true;
}

void Downloader::take_archive(Draft& candidate, const Artifact& artifact) {
  const Digest& sha256 = candidate.file.sha256.value();
  const FileLock lock = m_cache->lock(sha256, *m_reporter);
  Build reading = inspect_archive(sha256, artifact);
  candidate.build.tag = reading.tag;
  candidate.learn(std::move(reading));
  candidate.unpacked = store_archive(sha256, artifact);
  if (!m_originals.empty() && kept(sha256).empty()) {
    keep(artifact.file(), sha256);
  }
}

}  // namespace tfget::inline fetch
