#include "client/fetch/packed.hpp"

#include <algorithm>

#include "client/env/layout.hpp"
#include "client/fetch/pack_transfer.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/archive/members.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline fetch {
namespace {

void vet_wheel(const Manifest& manifest) {
  const std::string own = dist_info_of(manifest);
  for (const ManifestFile& file : manifest.files) {
    place_wheel_file(file.path, Scheme::purelib);
    if (const auto [folder, name] = cut(file.path, "/");
        !file.link.empty() ||
        (folder.ends_with(".dist-info") && name == "METADATA" && folder != own)) {
      fail(ErrorKind::integrity, "{} is a link or a second METADATA, which a wheel may not contain",
           quoted_input(file.path));
    }
  }
}

/// Holds the files to the rules that reading the artifact itself would.
void vet(const Manifest& manifest, const Statement& statement) {
  if (statement.build.kind == ArtifactKind::wheel) {
    vet_wheel(manifest);
    return;
  }
  ExtractionLimit allowance(statement.artifact.size);
  for (const ManifestFile& file : manifest.files) {
    allowance.add_member(file.path.size() + file.link.size(), file.size);
  }
}

/// Leaves the files in `draft`, and leaves those that it has there after a failure that may pass.
std::optional<Manifest> fetch_files(const Candidate& candidate, KnownPieces known,
                                    const Path& draft, const Path& copy, Fetcher& fetcher,
                                    Reporter& reporter) {
  const Statement& statement = candidate.listed->statement();
  const BlobId& blob = statement.pack.value();
  const RemotePack pack{.url = candidate.registry->url_of(blob),
                        .promise = {blob.size, statement.manifest.sha256, statement.manifest.size},
                        .label = statement.filename,
                        .vet =
                            [&](const Manifest& manifest) {
                              vet(manifest, statement);
                              reporter.note(fmt::format("fetching {} ({}, as a pack)",
                                                        statement.filename, human_size(blob.size)));
                            },
                        .known = std::move(known),
                        .copy = copy};
  try {
    Unpacked unpacked{.folder = draft};
    if (auto manifest = fetch_pack(pack, draft, fetcher, reporter)) {
      unpacked.manifest = std::move(*manifest);
    } else {
      discard(draft);
      discard(copy);
      return std::nullopt;
    }
    if (statement.build.kind == ArtifactKind::wheel) {
      expect_identity(Metadata::parse(read_wheel_info(unpacked, "METADATA")), statement.build);
    }
    return std::move(unpacked.manifest);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::interrupted) {
      throw;
    }
    discard(draft);
    discard(copy);
    throw(error.kind() == ErrorKind::usage ? error.as(ErrorKind::integrity) : error)
        .within("the pack of " + statement.filename);
  }
}

}  // namespace

std::shared_ptr<Unpacked> acquire_packed(const Candidate& candidate, const Cache& cache,
                                         Fetcher& fetcher, Reporter& reporter) {
  if (!candidate.listed || !candidate.listed->statement().pack || !candidate.file.hashes.empty() ||
      candidate.avoids_pack) {
    return nullptr;
  }
  const Statement& statement = candidate.listed->statement();
  const Digest& key = statement.manifest.sha256;
  const FileLock lock = cache.lock(key, reporter);
  if (auto unpacked = cache.find(key)) {
    return unpacked;
  }
  if (auto unpacked = cache.find(statement.artifact.sha256);
      unpacked && Digest::of(unpacked->manifest_text) == key) {
    return unpacked;
  }
  if (candidate.registry == nullptr) {
    return nullptr;
  }
  // A pack that is fetched only in part cannot be kept, so its files are.
  KnownPieces known = KnownPieces::nearest_to(candidate, cache);
  const Path rest = cache.download_path(key);
  const bool keeps_pack = cache.has_workspace() && statement.build.kind == ArtifactKind::wheel &&
                          known.empty() && !is_folder(rest);
  const Path draft = keeps_pack ? cache.draft_path(key) : rest;
  const Path copy = keeps_pack ? cache.download_path(statement.pack->sha256) : Path();
  auto manifest = fetch_files(candidate, std::move(known), draft, copy, fetcher, reporter);
  if (!manifest) {
    return nullptr;
  }
  const auto described = [&](const Path&) { return std::move(*manifest); };
  auto unpacked = keeps_pack ? cache.store(key, described, draft, {copy, Compression::pack})
                             : cache.store(key, described, draft);
  discard(copy);
  return unpacked;
}

}  // namespace tfget::inline fetch
