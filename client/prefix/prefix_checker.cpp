#include "client/prefix/prefix_checker.hpp"

#include "client/prefix/change.hpp"
#include "client/prefix/library_smoke.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline prefix {
namespace {

const PrefixPackage& package_of(const Installed& installed, const Prefix& prefix) {
  return *prefix.find(installed.info.filename().string());
}

void fetch(CandidatePtr& candidate, Downloader& downloader) {
  try {
    candidate = downloader.acquire(candidate);
  } catch (const Error& error) {
    if (candidate->origin != Origin::direct || error.kind() != ErrorKind::integrity) {
      throw;
    }
    // It was inside the file that was named, or that was one part of it. Its manifest decides.
    candidate = downloader.direct(candidate->file.url, std::nullopt);
  }
}

/// The cached file may be the damaged one itself, under another name and with its time put back.
bool has_sound_copies(const Unpacked& artifact, const PlacedFiles& files) {
  PlacedFiles sources;
  for (const auto& [path, file] : files) {
    if (!file.from.empty()) {
      sources[file.from] = file;
    }
  }
  return check_files(describe_files(artifact.folder, sources, artifact.manifest)).empty();
}

void repair(Verification& result, CandidatePtr candidate, const Prefix& prefix,
            const EnvironmentLock& lock, Downloader& downloader, Reporter& reporter) {
  const PrefixPackage& package = package_of(result.package, prefix);
  const auto is_damaged = [&](const Path& path) {
    return includes(result.damage, path, &Damage::path);
  };
  PlacedFiles files = package.placement.files;
  std::erase_if(files, [&](const auto& file) { return !is_damaged(prefix.root() / file.first); });
  for (const auto& [path, file] : files) {
    if (!is_within(real_path((prefix.root() / path).parent_path()), prefix.root())) {
      fail(ErrorKind::usage, "{} cannot be repaired: a link leads its directory outside the prefix",
           path);
    }
  }
  fetch(candidate, downloader);
  if (!has_sound_copies(*candidate->unpacked, files)) {
    candidate = downloader.evicted(candidate);
    fetch(candidate, downloader);
  }
  const Unpacked& artifact = *candidate->unpacked;
  expect_same_files(package, artifact);
  if (const Path manifest = package.info / manifest_name; is_damaged(manifest)) {
    files[manifest.lexically_relative(prefix.root()).string()].content = artifact.manifest_text;
  }
  Transaction transaction(lock, reporter);
  stage_files(files, artifact, prefix.root(), transaction);
  transaction.apply({});
  transaction.commit();
  result.files_repaired += files.size();
}

}  // namespace

VerifyTarget verify_target_of(const Prefix& prefix, const EnvironmentLock* lock, const Host& host,
                              Downloader& downloader, Reporter& reporter) {
  return {.provides = prefix.provides(),
          .is_locked = lock != nullptr,
          .find_damage =
              [&prefix](Verification& result) {
                const ExpectedFiles files =
                    prefix.expected_files(package_of(result.package, prefix));
                result.files_checked = files.size();
                result.damage = check_files(files);
              },
          .repair =
              [&, lock](Verification& result, CandidatePtr candidate) {
                repair(result, std::move(candidate), prefix, *lock, downloader, reporter);
              },
          .smoke_test =
              [&](const Installed& subject) {
                return smoke_test_library({subject, package_of(subject, prefix).placement}, prefix,
                                          host, false, reporter);
              }};
}

}  // namespace tfget::inline prefix
