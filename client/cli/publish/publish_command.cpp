#include <utility>

#include "client/cli/commands.hpp"
#include "client/cli/publish/signed_file.hpp"
#include "client/cli/render.hpp"
#include "client/env/name_lists.hpp"
#include "client/publish/ci_identity.hpp"
#include "client/publish/write_target.hpp"
#include "registry/admin/members.hpp"
#include "registry/publish/key_files.hpp"
#include "registry/publish/registry.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/server/simple/hiding.hpp"
#include "registry/server/simple/routes.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

/// `published` is as publication_json gives it, with any `warnings`.
Report report_of(const Json& published, const SignedFile& sent, const PublishOptions& options,
                 Reporter& reporter) {
  const JsonView json = published.view();
  const Statement& statement = sent.statement();
  Strings lines = sent.lines_so_far;
  append(lines,
         {fmt::format("{}: {} {}, signed by {}", json["status"].str(), statement.build.title(),
                      statement.build.tag_text(), json["publisher"].str()),
          "  " + needs_line(statement.build), "  sha256:" + statement.artifact.sha256.hex()});
  const bool unchanged = json["status"].str() == to_string(Registry::Outcome::unchanged);
  Json result = published;
  result.set("pack", Json());
  if (statement.pack && !unchanged) {
    result.set("pack", Json::object({{"sha256", statement.pack->sha256.hex()},
                                     {"size", statement.pack->size}}));
    lines.push_back(fmt::format("  a pack of {} was added, which installs faster than its {} file",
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
    reporter.warn(options.files.size() == 1 && !is_folder(options.files.front())
                      ? warning
                      : fmt::format("{}: {}", statement.filename, warning));
  }
  if (unchanged && (!options.needs.empty() || !options.waived.empty() || !options.smoke.empty())) {
    lines.emplace_back(
        "the needs and test script that were first signed for it are kept; --restate replaces "
        "them");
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

/// One file that is named alone is reported as itself. Of several, each that can go in does.
Report publish_each(const Config& config, const PublishOptions& options,
                    const std::vector<Url>& files,
                    const std::function<Report(const Url&)>& publish_one) {
  if (options.files.size() == 1 && !is_folder(options.files.front())) {
    return publish_one(files.front());
  }
  Json published = Json::array();
  Json refused = Json::array();
  Report all;
  Strings refusals;
  std::size_t count = 0;
  for (const Url& file : files) {
    config.reporter().note("publishing " + file.filename());
    try {
      const Report one = publish_one(file);
      published.push(one.json);
      append(all.lines, one.lines);
      ++count;
    } catch (const Error& error) {
      throw_if_interrupted();
      Report refusal = error_report(error.within(file.filename()));
      refused.push(refusal.json.set("file", file.shown()));
      append(refusals, refusal.lines);
      all.exit_code = all.exit_code != 0 ? all.exit_code : refusal.exit_code;
    }
  }
  append(all.lines, refusals);
  all.lines.push_back(
      fmt::format("the registry has {} of {}", count, count_of(files.size(), "file")));
  all.json = Json::object({{"published", published}, {"refused", refused}});
  return all;
}

/// Uploads the build, and waits for the server to list it.
Json submit(const RegistryApi& api, const SignedFile& sent, Json request, Reporter& reporter) {
  const Statement& statement = sent.statement();
  api.upload(sent.file, statement.artifact.sha256, statement.filename, reporter);
  if (statement.pack) {
    api.upload(File::open(sent.pack()), statement.pack->sha256, "its pack", reporter);
  }
  const Overrides& overrides = sent.overrides;
  request.set("envelope", sent.signed_statement.envelope())
      .set("restate", overrides.restate)
      .set("replace", overrides.replace)
      .set("origin", Json::or_null(overrides.origin.location));
  if (overrides.upstream != UpstreamUse::unasked) {
    request.set("upstream", overrides.upstream == UpstreamUse::hidden ? "hide" : "beside");
  }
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

Report publish_to_server(const Config& config, const PublishOptions& options, WriteTarget target,
                         const std::vector<Url>& files) {
  Fetcher fetcher = config.fetcher();
  std::optional<JobToken> job;
  if (target.url.credentials.empty() && JobToken::is_offered()) {
    target.url = target.url.with_token(job.emplace(config, target, fetcher).secret());
  }
  const RegistryApi api = target.api(config, fetcher);
  // A wrong token or key should show before an inspection and an upload that may take minutes.
  const Json caller = api.get("whoami");
  // An issuer's word stands in for an enrolled key, and the registry signs the build itself.
  const bool is_keyless = Grant{caller.view()["name"].str()}.is_by_identity();
  const PrivateKey key =
      is_keyless ? PrivateKey::generate() : existing_key(config, options, target);
  if (!is_keyless) {
    api.get("whoami?key=" + key.public_key().id());
    warn_of_expiry(caller.view(), config.reporter());
  }
  const Json request =
      is_keyless ? Json::object({{"key", key.public_key().pem()}}) : Json::object();
  return publish_each(config, options, files, [&](const Url& file) {
    const SignedFile sent = sign_file(config, options, file, key);
    const std::string& project = sent.statement().build.name;
    if (const Strings projects = caller.view()["projects"].strings();
        !projects.empty() && !includes(projects, project)) {
      fail(ErrorKind::unreachable, "the token may not write to {}: it is for {}", project,
           some_of(projects));
    }
    Json published;
    try {
      published = submit(api, sent, request, config.reporter());
    } catch (const Error& error) {
      // An upload is left behind when the registry moves to other storage.
      if (error.code() != upload_incomplete_code) {
        throw;
      }
      published = submit(api, sent, request, config.reporter());
    }
    return report_of(published.set("registry", target.url.shown()), sent, options,
                     config.reporter());
  });
}

/// Asks the upstreams that the folder was last served with, as its server would. Returns warnings.
Strings settle_with_upstreams(const Config& config, Registry& registry, SignedFile& sent) {
  Reporter silent;
  Service service(as_last_served(registry, config.network_settings()), silent);
  UpstreamChain chain(service);
  const Build& build = sent.statement().build;
  Strings warnings =
      settle_upstream_use(service, chain, build.name,
                          {team_file_at(sent.artifact.file(), sent.statement())}, sent.overrides);
  expect_name_free(service, chain, sent.statement(), sent.overrides);
  // A folder may never be served, but a manylinux wheel is one that its publisher expects pip to
  // get.
  if (registry.catalog().setting("url") || contains(build.tag.str(), "manylinux")) {
    extend(warnings, index_warnings(service, build));
  }
  return warnings;
}

Report publish_to_folder(const Config& config, const PublishOptions& options,
                         const WriteTarget& target, const Url& file) {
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

  SignedFile sent = sign_file(trial, options, file, key);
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

  const Strings warnings = settle_with_upstreams(config, *registry, sent);
  const auto [outcome, listing, replaced] = registry->publish(
      sent.signed_statement, sent.file, sent.manifest, sent.overrides, current_time(), sent.pack());
  const std::string reader = reader_command(registry->folder(), registry->fingerprint());
  Json published = publication_json(sent.statement(), to_string(outcome), listing);
  published.set("registry", registry->folder().string())
      .set("root", "sha256:" + registry->fingerprint().hex())
      .set("replaced", replaced)
      .set("reader_command", reader)
      .set("warnings", warnings);
  Report report = report_of(published, sent, options, config.reporter());
  append(report.lines, is_new ? Strings{"a reader runs:", "  " + reader} : Strings());
  return report;
}

Report publish(const Config& config, const PublishOptions& options) {
  options.hiding.parse();
  const WriteTarget target = WriteTarget::of(config);
  const std::vector<Url> files = files_to_publish(options);
  if (!target.url.is_file()) {
    return publish_to_server(config, options, target, files);
  }
  return publish_each(config, options, files, [&](const Url& file) {
    return publish_to_folder(config, options, target, file);
  });
}

}  // namespace

void add_publish_command(Subcommand& top) {
  const auto options = std::make_shared<PublishOptions>();
  top.command(
         "publish",
         "Sign wheels or libraries, with what they need of a machine, and add them to a registry",
         publish, options)
      .values("FILE", options->files, "",
              "A wheel, sdist, C library or archive of a library; a directory of them; or a URL",
              required)
      .value("--key", options->key, "FILE",
             "The private key to sign with; by default the one saved by `tfget join` or by your "
             "first publish")
      .value("--state", options->state, "DIR",
             "For a registry in a directory, where its private keys and catalogue are; by default "
             "that directory's name with .state added")
      .value("--name", options->hints.name, "NAME",
             "The project name of a C library; by default it is taken from the file")
      .value("--version", options->hints.version, "VERSION",
             "The version of a C library; by default it is taken from the file")
      .value("--smoke", options->smoke, "SCRIPT",
             "A Python script to run after the standard smoke test wherever the build is installed")
      .values("--needs", options->needs, "TEXT",
              "Declare a need that tfget does not detect in the binary, such as AVX2/FMA or sm_61; "
              "may repeat")
      .values("--waive", options->waived, "NEED",
              "Declare that the build runs without this detected instruction set or library; may "
              "repeat")
      .value("--reason", options->reason, "TEXT",
             "The reason for --waive, which is signed with the build")
      .flag("--test", options->test,
            "Install and test the build on this machine before publishing it")
      .flag("--no-pack", options->no_pack,
            "Do not make a pack, the second copy of a large build that installs faster")
      .flag("--restate", options->overrides.restate,
            "Replace the needs and the test script that you signed for this same file before")
      .flag("--replace", options->overrides.replace,
            "Yank the earlier build that has the same name, version, tag and needs")
      .with(options->hiding)
      .flag("--allow-secrets", options->allow_secrets,
            "Publish a file even if it seems to contain a private key or a password");
}

}  // namespace tfget::inline cli
