#include <utility>

#include "client/cli/commands.hpp"
#include "client/cli/render.hpp"
#include "client/publish/trial.hpp"
#include "client/publish/write_target.hpp"
#include "registry/admin/members.hpp"
#include "registry/inspect/artifact.hpp"
#include "registry/inspect/declared.hpp"
#include "registry/inspect/packing.hpp"
#include "registry/net/pip_settings.hpp"
#include "registry/publish/key_files.hpp"
#include "registry/publish/registry.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/server/simple/routes.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

struct PublishOptions {
  std::string file;
  std::string key;
  std::string state;
  ArtifactHints hints;
  std::string smoke;
  Strings needs;
  Strings waived;
  std::string reason;
  bool test = false;
  Overrides overrides;
  bool no_pack = false;
};

Build stated_build(const Artifact& artifact, const PublishOptions& options, Reporter& reporter) {
  if (!options.waived.empty() && options.reason.empty()) {
    fail(ErrorKind::usage, "--waive needs a --reason, which is signed with the build");
  }
  Build build = artifact.inspect();
  if (build.unknown.contains("version")) {
    throw Error(
        ErrorKind::usage,
        fmt::format("nothing in {} says which version of {} it is", options.file, build.name),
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

/// A file, and all that its publisher says of it.
struct SignedFile {
  Artifact artifact;
  File file;
  std::string manifest;
  SignedStatement signed_statement;
  Strings lines_so_far;
  TempDir scratch;

  Path pack() const { return scratch.path() / "pack"; }
};

SignedFile sign_file(const Config& config, const PublishOptions& options, const PrivateKey& key) {
  Artifact artifact = Artifact::open(options.file, options.hints);
  File file = File::open(artifact.file());
  Manifest files = artifact.manifest(config.reporter());
  const bool packs = !options.no_pack && is_worth_packing(files);
  std::string manifest = std::exchange(files, {}).str();
  Statement statement{artifact.filename(),
                      {digest_of(file), file.size()},
                      BlobId::of(manifest),
                      stated_build(artifact, options, config.reporter()),
                      smoke_script(options.smoke)};
  SignedStatement unpacked = SignedStatement::sign(statement, key);
  Strings lines;
  for (const SmokeResult& result :
       options.test ? test_build(config, artifact, unpacked) : std::vector<SmokeResult>()) {
    append(lines, smoke_lines(result));
  }
  SignedFile sent{std::move(artifact), std::move(file),  std::move(manifest),
                  std::move(unpacked), std::move(lines), TempDir()};
  // Last, since it takes the longest.
  if (packs) {
    config.reporter().note("making its pack, for faster installs; --no-pack skips this");
    statement.pack = make_pack(sent.artifact, sent.pack(), config.reporter());
    sent.signed_statement = SignedStatement::sign(statement, key);
  }
  return sent;
}

/// `published` is as publication_json gives it, with any `warnings`.
Report report_of(const Json& published, const SignedFile& sent, const PublishOptions& options,
                 Reporter& reporter) {
  const JsonView json = published.view();
  const Statement& statement = sent.signed_statement.statement();
  Strings lines = sent.lines_so_far;
  append(lines,
         {fmt::format("{}: {} {}, signed by {}", json["status"].str(), statement.build.title(),
                      statement.build.tag.str(), json["publisher"].str()),
          "  " + needs_line(statement.build), "  sha256:" + statement.artifact.sha256.hex()});
  const bool unchanged = json["status"].str() == to_string(Registry::Outcome::unchanged);
  Json result = published;
  result.set("pack", Json());
  if (statement.pack && !unchanged) {
    result.set("pack", Json::object({{"sha256", statement.pack->sha256.hex()},
                                     {"size", statement.pack->size}}));
    lines.push_back(fmt::format("  a pack of {} stands in for its {}",
                                human_size(statement.pack->size),
                                human_size(statement.artifact.size)));
  }
  for (const auto& replaced : json["replaced"].strings()) {
    lines.push_back(fmt::format("  it replaces sha256:{}, which is now yanked", replaced));
  }
  if (!json["yanked"].is_null()) {
    reporter.warn("this build stays yanked: " + json["yanked"].str());
  }
  for (const auto& warning : json["warnings"].strings()) {
    reporter.warn(warning);
  }
  if (unchanged && (!options.needs.empty() || !options.waived.empty() || !options.smoke.empty())) {
    lines.emplace_back("its first statement stands; --restate replaces that");
  }
  return {result, lines};
}

PrivateKey existing_key(const Config& config, const PublishOptions& options,
                        const WriteTarget& target) {
  const std::string named = options.key.empty() ? target.key : options.key;
  if (named.empty() && !stamp_of(config.default_key())) {
    throw Error(ErrorKind::usage, "no key was given",
                "add --key FILE; `tfget key new FILE` makes one");
  }
  return read_private_key(named.empty() ? config.default_key() : Path(named));
}

/// Uploads the build, and waits for the server to list it.
Json submit(const RegistryApi& api, const SignedFile& sent, Overrides overrides,
            Reporter& reporter) {
  const Statement& statement = sent.signed_statement.statement();
  api.upload(sent.file, statement.artifact.sha256, statement.filename, reporter);
  if (statement.pack) {
    api.upload(File::open(sent.pack()), statement.pack->sha256, "its pack", reporter);
  }
  const Json request = Json::object({{"envelope", sent.signed_statement.envelope()},
                                     {"restate", overrides.restate},
                                     {"replace", overrides.replace}});
  Json published = api.post("builds", request);
  for (bool told = false; published.view()["status"].str() == "inspecting"; told = true) {
    if (!told) {
      reporter.note("the server is inspecting it");
    }
    sleep_milliseconds(100);
    published = api.post("builds", request);
  }
  return published;
}

void warn_of_expiry(const JsonView& caller, Reporter& reporter) {
  constexpr Time notice = 14 * one_day;
  if (const auto expires = parse_time(caller["expires"].str_or());
      expires && *expires < current_time() + notice) {
    reporter.warn(fmt::format(
        "your token expires at {}; the registry's administrator can run `tfget registry token "
        "renew DIR {}`",
        format_time(*expires), caller["name"].str()));
  }
}

Report publish_to_server(const Config& config, const PublishOptions& options,
                         const WriteTarget& target) {
  const PrivateKey key = existing_key(config, options, target);
  Fetcher fetcher = config.fetcher();
  const RegistryApi api = target.api(config, fetcher);
  // A wrong token or key should show before an inspection and an upload that may take minutes.
  const Json caller = api.get("whoami?key=" + key.public_key().id());
  warn_of_expiry(caller.view(), config.reporter());
  const SignedFile sent = sign_file(config, options, key);
  const Statement& statement = sent.signed_statement.statement();
  if (const Strings projects = caller.view()["projects"].strings();
      !projects.empty() && !includes(projects, statement.build.name)) {
    fail(ErrorKind::unreachable, "the token may not write to {}: it is for {}",
         statement.build.name, join(projects, ", "));
  }
  Json published;
  try {
    published = submit(api, sent, options.overrides, config.reporter());
  } catch (const Error& error) {
    // An upload is left behind when the registry moves to other storage.
    if (error.code() != upload_incomplete_code) {
      throw;
    }
    published = submit(api, sent, options.overrides, config.reporter());
  }
  return report_of(published.set("registry", target.url.shown()), sent, options, config.reporter());
}

Report publish_to_folder(const Config& config, const PublishOptions& options,
                         const WriteTarget& target) {
  const Path folder = target.url.file_path();
  // Of several first publishes at once, one makes the key and the registry, and the rest wait.
  std::optional<FileLock> founding;
  if (Registry::is_unmade(folder, options.state) || !Registry::exists(folder)) {
    founding.emplace(config.default_key().string() + ".lock");
  }
  const bool is_new = Registry::is_unmade(folder, options.state);
  std::optional<Registry> registry =
      is_new ? std::nullopt : std::optional(Registry::open(folder, options.state));
  if (registry) {
    founding.reset();
  }
  // A test reads this registry under its own root, or leaves it out if it is new.
  Config trial = config;
  if (!trial.options.registry.empty()) {
    trial.options.registry = registry ? folder.string() : "";
    trial.options.roots = {(registry ? registry->fingerprint() : Digest()).hex()};
  }
  const bool new_key = is_new && options.key.empty() && !stamp_of(config.default_key());
  const PrivateKey key = new_key ? PrivateKey::generate() : existing_key(config, options, target);
  if (registry) {
    registry->publisher_of(key.public_key());
  }

  SignedFile sent = sign_file(trial, options, key);
  if (new_key) {
    write_key_files(config.default_key(), key);
    sent.lines_so_far.push_back(
        fmt::format("made your key, {}; keep it safe", config.default_key().string()));
  }
  if (is_new) {
    finish_key_files(config.default_key());
    registry.emplace(
        Registry::create(folder, options.state, Registry::default_lifetime_days, current_time(), {},
                         [&](Registry& made) {
                           set_private(made, is_marked_private(folder), current_time());
                           made.add_publisher("owner", key.public_key(), current_time());
                         }));
    sent.lines_so_far.push_back(
        fmt::format("made the registry {}; its keys are in {}, which must stay private",
                    folder.string(), registry->state_folder().string()));
  }
  const std::string& project = sent.signed_statement.statement().build.name;
  const bool is_first = !registry->catalog().targets().contains(project_target(project));
  if (!options.overrides.replace) {
    expect_name_free(*registry, sent.signed_statement.statement(), PipSettings::load({}).network());
  }
  const auto [outcome, listing, replaced] =
      registry->publish(sent.signed_statement, sent.file, sent.manifest, options.overrides,
                        current_time(), sent.pack());
  const std::string reader = reader_command(registry->folder(), registry->fingerprint());
  Json published = publication_json(sent.signed_statement.statement(), to_string(outcome), listing);
  published.set("registry", registry->folder().string())
      .set("root", "sha256:" + registry->fingerprint().hex())
      .set("replaced", replaced)
      .set("reader_command", reader);
  published.set("warnings", is_first ? first_publish_warnings(*registry, project,
                                                              PipSettings::load({}).network())
                                     : Strings());
  Report report = report_of(published, sent, options, config.reporter());
  append(report.lines, is_new ? Strings{"a reader runs:", "  " + reader} : Strings());
  return report;
}

Report publish(const Config& config, const PublishOptions& options) {
  const WriteTarget target = WriteTarget::of(config);
  return (target.url.is_file() ? publish_to_folder : publish_to_server)(config, options, target);
}

}  // namespace

void add_publish_command(Subcommand& top) {
  const auto options = std::make_shared<PublishOptions>();
  top.command("publish", "Inspect a build, sign it and add it to a registry", publish, options)
      .value("FILE", options->file, "", "A wheel, a library or an archive of one", required)
      .value("--key", options->key, "FILE",
             "Your private key; one is made for you with a new registry")
      .value("--state", options->state, "DIR", "The registry's state folder, if it has been moved")
      .value("--name", options->hints.name, "NAME", "A library's project")
      .value("--version", options->hints.version, "VERSION", "A library's version")
      .value("--smoke", options->smoke, "SCRIPT",
             "A Python script that readers run after the standard smoke test")
      .values("--needs", options->needs, "TEXT",
              "Needs that the binary does not show, such as \"AVX2/FMA\" or sm_61")
      .values("--waive", options->waived, "NEED",
              "An instruction set or library that the binary shows but does not need")
      .value("--reason", options->reason, "TEXT", "Why it is waived")
      .flag("--test", options->test, "Install and smoke-test it here first")
      .flag("--no-pack", options->no_pack,
            "Make no pack, the second form of a large build that installs faster")
      .flag("--restate", options->overrides.restate,
            "Replace what you signed for these bytes before")
      .flag("--replace", options->overrides.replace,
            "Yank the build that has this one's name, version, tag and needs");
}

}  // namespace tfget::inline cli
