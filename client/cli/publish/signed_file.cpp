#include "client/cli/publish/signed_file.hpp"

#include <utility>

#include "client/cli/render.hpp"
#include "client/publish/trial.hpp"
#include "registry/inspect/artifact_name.hpp"
#include "registry/inspect/declared.hpp"
#include "registry/inspect/packing.hpp"
#include "registry/inspect/secrets.hpp"
#include "registry/read/shared_files.hpp"
#include "schema/base/hashes.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

Build stated_build(const Artifact& artifact, const std::string& shown,
                   const PublishOptions& options, Reporter& reporter) {
  if (!options.waived.empty() && options.reason.empty()) {
    fail(ErrorKind::usage, "--waive needs a --reason, which is signed with the build");
  }
  Build build = artifact.inspect();
  if (build.unknown.contains("version")) {
    throw Error(ErrorKind::usage,
                fmt::format("nothing in {} says which version of {} it is", shown, build.name),
                "add --version, and --name if that is wrong too");
  }
  for (const auto& need : options.waived) {
    waive_need(build, need, options.reason);
  }
  for (const auto& needs : options.needs) {
    declare_needs(build, needs);
  }
  for (const Leak& leak : build.leaks) {
    reporter.warn(fmt::format("this build shows who made it: {}", leak_text(leak)));
  }
  build.leaks.clear();
  return build;
}

std::string smoke_script(const std::string& path) {
  std::string script = path.empty() ? "" : read_file(path, limits::smoke_script);
  if (script.find('\0') != std::string::npos) {
    throw Error(ErrorKind::usage,
                path + " holds NUL bytes, as UTF-16 does, so Python cannot run it",
                "save it as UTF-8");
  }
  return script;
}

Path downloaded(const Config& config, const Url& url, const Path& folder) {
  Hashes hashes = hashes_in_fragment(percent_decode(url.fragment));
  std::ranges::for_each(hashes, &Hash::expect_well_formed);
  const auto sha256 = take_sha256(hashes);
  Path path =
      folder / "download" /
      (WheelName::try_parse(url.filename()) ? url.filename() : tidy_filename(url.filename()));
  make_directories(path.parent_path());
  config.fetcher().download({.url = url,
                             .label = url.filename(),
                             .sha256 = sha256,
                             .hashes = hashes,
                             .is_of_index = true},
                            path);
  return path;
}

void check_for_secrets(const Artifact& artifact, const PublishOptions& options,
                       Reporter& reporter) {
  Strings found;
  for (const PackedSecret& secret : secrets_in(artifact)) {
    if (secret.is_doubtful || options.allow_secrets) {
      reporter.warn(fmt::format("in {}, {}", artifact.filename(), secret.text()));
    } else {
      found.push_back(secret.text());
    }
  }
  if (!found.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} seems to hold a secret, so it was not published", artifact.filename()),
        "build it again without the secret, or add --allow-secrets if every user of the registry "
        "may see it",
        found);
  }
}

}  // namespace

std::vector<Url> files_to_publish(const PublishOptions& options) {
  std::vector<Url> files;
  for (const std::string& location : options.files) {
    const Url url = Url::from_location(location);
    if (!url.is_file() || !is_folder(url.file_path())) {
      files.push_back(url);
      continue;
    }
    const auto inside = builds_among(
        filtered(list_folder(url.file_path()), [](const Path& path) { return is_file(path); }));
    if (inside.empty()) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} holds no wheel, source archive or library", location),
                  "the directories inside it are not searched, so name those");
    }
    extend(files, mapped(inside, &IndexFile::url));
  }
  return files;
}

SignedFile sign_file(const Config& config, const PublishOptions& options, const Url& url,
                     const PrivateKey& key) {
  TempDir scratch;
  ArtifactHints hints = options.hints;
  hints.label = url.is_file() ? "" : url.shown();
  hints.may_be_sdist = true;
  Artifact artifact = Artifact::open(
      url.is_file() ? url.file_path() : downloaded(config, url, scratch.path()), hints);
  check_for_secrets(artifact, options, config.reporter());
  File file = File::open(artifact.file());
  Manifest files = artifact.manifest(config.reporter());
  const bool is_large = is_worth_packing(files);
  std::string manifest = std::exchange(files, {}).str();
  Statement statement{artifact.filename(),
                      {digest_of(file), file.size()},
                      BlobId::of(manifest),
                      stated_build(artifact, url.filename(), options, config.reporter()),
                      smoke_script(options.smoke)};
  SignedStatement unpacked = SignedStatement::sign(statement, key);
  Strings lines;
  for (const SmokeResult& result :
       options.test ? test_build(config, artifact, unpacked) : std::vector<SmokeResult>()) {
    append(lines, smoke_lines(result));
  }
  SignedFile sent{std::move(scratch),  std::move(artifact), std::move(file), std::move(manifest),
                  std::move(unpacked), options.overrides,   std::move(lines)};
  sent.overrides.upstream = options.hiding.parse();
  sent.overrides.origin = {url.is_file() ? "" : url.recorded()};
  // Last, since it takes the longest.
  if (is_large && !options.no_pack && statement.build.kind != ArtifactKind::sdist) {
    config.reporter().note("making its pack, for faster installs; --no-pack skips this");
    statement.pack = make_pack(sent.artifact, sent.pack(), config.reporter());
    sent.signed_statement = SignedStatement::sign(statement, key);
  }
  return sent;
}

}  // namespace tfget::inline cli
