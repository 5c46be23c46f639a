#include <algorithm>

#include "client/fetch/downloader.hpp"
#include "schema/base/files.hpp"

// The cache knows a file by its SHA-256 alone, so it notes what else each was seen to hash to, and
// at which address. A hash that is not noted takes the file again.

namespace tfget::inline fetch {
namespace {

Path hashes_path(const Cache& cache, const Digest& sha256) {
  return cache.folder(cache_layout::readings) / (sha256.hex() + ".hashes");
}

Hashes noted_hashes(const Path& path) {
  return hashes_in_fragment(is_file(path) ? read_file(path, limits::text_file) : "");
}

Path seen_path(const Cache& cache, const Url& url) {
  return cache.folder(cache_layout::readings) / (Digest::of(url.str()).hex() + ".seen");
}

}  // namespace

std::optional<BlobId> Downloader::seen_at(const Draft& candidate,
                                          const std::string& validator) const {
  const Path path = seen_path(*m_cache, candidate.file.url);
  const Strings noted = !validator.empty() && m_originals.empty() && is_file(path)
                            ? lines(read_file(path, limits::text_file))
                            : Strings();
  const auto sha256 = noted.size() == 3 && noted[0] == Digest::of(validator).hex()
                          ? Digest::try_parse(noted[1])
                          : std::nullopt;
  const std::set<Digest>& allowed = candidate.allowed.sha256;
  return sha256 && (allowed.empty() || allowed.contains(*sha256))
             ? std::optional(BlobId{*sha256, parse_uint(noted[2]).value_or(0)})
             : std::nullopt;
}

void Downloader::note_seen(const Candidate& candidate, const std::string& validator) const {
  const IndexFile& file = candidate.file;
  if (!validator.empty()) {
    write_file(seen_path(*m_cache, file.url),
               fmt::format("{}\n{}\n{}", Digest::of(validator).hex(), file.sha256.value().hex(),
                           file.size.value()),
               FileMode::plain, Durability::casual);
  }
}

void Downloader::note_hashes(const Draft& candidate, const Path& download) const {
  const IndexFile& file = candidate.file;
  Hashes seen = hashes_of(File::open(download), candidate.allowed.others);
  try {
    expect_any_hash(file.filename, candidate.allowed.others, seen);
  } catch (const Error&) {
    discard(download);
    throw;
  }
  seen.insert(file.hashes.begin(), file.hashes.end());
  if (seen.empty()) {
    return;
  }
  const Path path = hashes_path(*m_cache, file.sha256.value());
  seen.merge(noted_hashes(path));
  std::string text;
  for (const Hash& hash : seen) {
    text += fmt::format("{}={}&", hash.algorithm, hash.hex);
  }
  write_file(path, text, FileMode::plain, Durability::casual);
}

void Downloader::confirm_hashes(Draft& candidate) {
  const Hashes& pinned = candidate.allowed.others;
  if (candidate.file.hashes.empty() && pinned.empty()) {
    return;
  }
  const Digest sha256 = candidate.file.sha256.value();
  const FileLock lock = m_cache->lock(sha256, *m_reporter);
  const Hashes noted = noted_hashes(hashes_path(*m_cache, sha256));
  const auto is_noted = [&](const Hash& hash) { return noted.contains(hash); };
  if (!std::ranges::all_of(candidate.file.hashes, is_noted) ||
      (!pinned.empty() && std::ranges::none_of(pinned, is_noted))) {
    discard(download(candidate, sha256));
  }
}

}  // namespace tfget::inline fetch
