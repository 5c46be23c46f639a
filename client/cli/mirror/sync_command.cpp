#include <algorithm>

#include "client/cli/mirror/summary.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/options.hpp"
#include "client/flow/saved_choice.hpp"
#include "client/flow/wanted.hpp"
#include "client/mirror/lifetime.hpp"
#include "client/mirror/sync.hpp"
#include "client/sources/trees.hpp"
#include "registry/choose/built_from.hpp"
#include "registry/publish/key_files.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

struct SyncCommandOptions {
  std::string folder;
  ChoiceOptions builds;
  HostOptions hosts;
  UpdateOptions update;
  bool all = false;
  bool add = false;
  std::string lifetime;
  std::string key;
  std::string state;
  std::string days;
};

Path state_of(const Config& config, const SyncCommandOptions& options, const MirrorFolder& mirror) {
  if (!options.state.empty()) {
    return normal_path(options.state);
  }
  return mirror.marker() ? config.state() / "mirrors" / mirror.marker()->id : Path();
}

void expect_outside(const Path& secret, const MirrorFolder& mirror) {
  if (!secret.empty() && is_within(real_path(secret), real_path(mirror.path()))) {
    fail(ErrorKind::usage, "private keys must stay out of a mirror, so {} may not be inside {}",
         secret.string(), mirror.path().string());
  }
}

std::optional<int> parse_days(const std::string& text) {
  constexpr std::uint64_t most_days = 3650;
  const auto days = parse_uint(text);
  if (!text.empty() && (!days || *days < 1 || *days > most_days)) {
    fail(ErrorKind::usage, "--days takes a number from 1 to {}, not {}", most_days,
         quoted_input(text));
  }
  return days ? std::optional(static_cast<int>(*days)) : std::nullopt;
}

/// Those that are named now, or else the saved ones, or else the configured ones. An administrator
/// may read the mirror too, and it is never its own source.
std::vector<RegistryAddress> registries_for(const Config& config, const MirrorFolder& mirror,
                                            const std::optional<SavedChoice>& saved) {
  std::vector<RegistryAddress> current = config.registry_addresses();
  std::erase_if(current, [&](const RegistryAddress& address) {
    return address.url.is_file() &&
           is_within(real_path(address.url.file_path()), real_path(mirror.path()));
  });
  const bool named = !config.options.registry.empty();
  if (named && current.empty() && !saved) {
    fail(ErrorKind::usage, "{} cannot be a mirror of itself", mirror.path().string());
  }
  if (!saved || (named && !current.empty())) {
    return current;
  }
  std::vector<RegistryAddress> registries = saved->registries;
  for (RegistryAddress& address : registries) {
    // The settings may know of a new token or a new place.
    const auto configured = std::ranges::find_if(current, [&](const RegistryAddress& other) {
      return other.url.str() == address.url.str() ||
             (other.name == address.name && other.roots == address.roots);
    });
    if (configured != current.end()) {
      address = *configured;
    } else {
      address.url = config.with_named_token(address.url);
    }
  }
  return registries;
}

void choose_builds(SavedChoice& choice, const SyncCommandOptions& options, bool names_builds,
                   const Config& config) {
  if (options.add && (options.all || (!names_builds && !options.hosts.describes()))) {
    fail(ErrorKind::usage, "--add takes a SPEC, -r or --host, and not --all");
  }
  if (options.add && !choice.is_everything()) {
    return choice.add({lasting(options.builds), lasting(options.hosts, config)});
  }
  if (names_builds || options.all) {
    choice.builds = lasting(options.builds);
    choice.added.clear();
  }
  if (options.hosts.describes()) {
    choice.hosts = lasting(options.hosts, config);
  }
}

/// What is given now replaces its part of what was saved, and `config` takes the result.
SavedChoice choice_for(Config& config, const SyncCommandOptions& options,
                       const MirrorFolder& mirror, const std::optional<SavedChoice>& saved) {
  const bool names_builds = !SavedChoice{options.builds}.is_everything();
  if (names_builds ? options.all : !is_blank(options.builds)) {
    fail(ErrorKind::usage, "{}",
         names_builds ? "--all copies everything, so it takes no SPEC or -r"
                      : "options that affect which builds are chosen need a SPEC or -r");
  }
  if (!saved && !names_builds && !options.all && count_trees(mirror.path()) > 0) {
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "no requirements are saved here for {}: it was synced by another user, or imported",
            mirror.path().string()),
        "name what it should hold, give --all, or give its state directory with --state");
  }
  if (options.add && (saved ? saved->is_everything() : count_trees(mirror.path()) > 0)) {
    throw Error(ErrorKind::usage,
                fmt::format("there is nothing to add to: {}",
                            saved ? "this mirror holds everything"
                                  : "no requirements are saved here for this mirror"),
                "leave out --add to name all that it should hold");
  }
  SavedChoice choice = saved.value_or(SavedChoice());
  config.known_registries = choice.registries;
  std::ranges::copy(config.options.trusted_hosts,
                    std::inserter(choice.trusted_hosts, choice.trusted_hosts.end()));
  config.options.trusted_hosts.assign(choice.trusted_hosts.begin(), choice.trusted_hosts.end());
  choice.registries = registries_for(config, mirror, saved);
  choose_builds(choice, options, names_builds, config);
  if (!options.lifetime.empty()) {
    choice.lifetime =
        options.lifetime == "0" ? 0 : duration("--lifetime", options.lifetime).value_or(0);
  }
  if (const GlobalOptions& global = config.options; global.no_index || !global.index_url.empty()) {
    choice.no_index = global.no_index;
    choice.index_url =
        global.index_url.empty() ? "" : Url::from_location(global.index_url).str_with_credentials();
  }
  if (!config.options.index_for.empty()) {
    choice.index_for = config.options.index_for;
  }
  if (!options.key.empty()) {
    choice.key = normal_path(options.key).string();
    read_private_key(choice.key);
  }
  if (choice.is_everything() && choice.registries.empty()) {
    throw Error(ErrorKind::usage, "there is no registry to copy, and an index is not copied whole",
                "name what to mirror, such as `tensorflow==2.15`, or give --registry and --root");
  }
  if (choice.is_everything() && options.hosts.describes()) {
    config.reporter().warn("with no SPEC everything is copied, whatever the hosts");
  }
  config.registries = choice.registries;
  config.options.index_url = choice.index_url;
  config.options.no_index = choice.no_index;
  config.options.index_for = choice.index_for;
  return choice;
}

UpdateResult carry_out(Session& session, const MirrorFolder& mirror, const SavedChoice& choice,
                       bool is_repeat, SyncOptions options) {
  const Path waiting =
      session.config().cache().folder("mirroring") / Digest::of(mirror.path().string()).short_hex();
  MirrorSync sync(mirror, waiting, session.sources(), session.downloader(), session.fetcher(),
                  session.reporter());
  const std::size_t trees_before = count_trees(mirror.path());
  // Readers must learn of a yank or a revocation even if it leaves nothing to install.
  options.goes_on = is_repeat && trees_before > 0;
  const Wanted wanted = wanted_by(session, choice, options.update.dry_run,
                                  options.goes_on ? OnRefusal::go_on : OnRefusal::stop);
  options.update.prune = options.update.prune && wanted.refusals.empty();
  UpdateResult result = sync.run(wanted.builds, options);
  result.refusals.insert(result.refusals.begin(), wanted.refusals.begin(), wanted.refusals.end());
  if (choice.is_everything() && includes(result.added, ArtifactKind::sdist,
                                         [](const Statement& added) { return added.build.kind; })) {
    session.reporter().warn(
        "sdists are copied without their build dependencies; to include those, give each sdist "
        "that users will build as a SPEC");
  }
  for (const Statement& added : result.added) {
    if (claimed_archive(added.build) && !added.build.tag.is_pure()) {
      session.reporter().warn(fmt::format(
          "no wheel of {} fits, so the mirror gets one that was compiled from its sdist",
          added.build.title()));
    }
  }
  if (trees_before > 0 && result.trees.size() > trees_before) {
    session.reporter().warn(
        "the mirror now copies one more source, so its users must run `tfget source remove` and "
        "add it again");
  }
  return result;
}

Report sync(const Config& given, const SyncCommandOptions& options) {
  Config config = given;
  MirrorFolder mirror(options.folder, config.reporter());
  expect_outside(options.state.empty() ? config.state() : Path(options.state), mirror);
  expect_outside(options.key, mirror);
  if (mirror.marker() && !options.update.dry_run) {
    mirror.claim();  // Before the sources are read, which would go stale during a wait.
  }
  SyncOptions settings{
      options.update, state_of(config, options, mirror), {}, parse_days(options.days)};
  const auto choice_file = [&] { return settings.state / "choice.json"; };
  const auto saved = settings.state.empty() ? std::nullopt : SavedChoice::load(choice_file());
  const SavedChoice choice = choice_for(config, options, mirror, saved);
  settings.key_file = choice.key;
  if (choice.lifetime > 0 && !options.update.dry_run) {
    Fetcher fetcher = config.fetcher();
    ask_for_lifetime(config.registries.value(), choice.lifetime, !options.lifetime.empty(),
                     fetcher);
  }
  Session session(config, settings_in(choice, config));
  session.sources().registries();
  const bool is_repeat = saved && choice.repeats(*saved);
  if (options.update.dry_run) {
    return update_report(mirror.path(), carry_out(session, mirror, choice, is_repeat, settings),
                         options.update);
  }

  // Saved first, so that a bare sync finishes one that was killed.
  mirror.claim();
  settings.state = state_of(config, options, mirror);
  choice.save(choice_file());
  UpdateResult result;
  try {
    result = carry_out(session, mirror, choice, is_repeat, settings);
  } catch (const Error& error) {
    const bool is_bad_choice = error.kind() == ErrorKind::usage ||
                               error.kind() == ErrorKind::no_fit ||
                               error.kind() == ErrorKind::integrity;
    if (is_bad_choice && saved) {
      saved->save(choice_file());
    } else if (is_bad_choice && mirror.abandon()) {
      discard(options.state.empty() ? settings.state : choice_file());
    }
    throw;
  }
  return update_report(mirror.path(), result, options.update);
}

}  // namespace

void add_sync_command(Subcommand& mirror) {
  const auto options = std::make_shared<SyncCommandOptions>();
  mirror.command("sync", "Create a mirror, or bring it up to date", sync, options)
      .value("DIR", options->folder, "", "The mirror's directory", required)
      .values("SPEC", options->builds.specs, "",
              "The requirements to mirror; by default those of the last sync, or at first all that "
              "your registries have")
      .with(declare_files, options->builds)
      .with(declare_each, options->hosts)
      .with(options->builds)
      .with(declare_symbols, options->builds.symbols)
      .flag(
          "--add", options->add,
          "Add these requirements or machines to those of earlier syncs, instead of replacing them")
      .value("--lifetime", options->lifetime, "TIME",
             "Ask each registry to sign this copy to stay valid for this long, such as 45d, or 0 "
             "to stop asking; by default the registry's usual time")
      .flag("--all", options->all,
            "Copy all that your registries have, instead of the requirements of earlier syncs")
      .flag("--dry-run", options->update.dry_run,
            "Show what would be copied and its size, without copying it")
      .flag("--prune", options->update.prune,
            "Delete the builds that the requirements no longer need")
      .flag("--recheck", options->update.recheck,
            "Hash every file in the mirror, and download the damaged ones again")
      .value("--key", options->key, "FILE",
             "The private key that signs files from a Python index; by default one that is created "
             "for the mirror")
      .value("--days", options->days, "N",
             "How many days the signature on files from a Python index stays valid; by default the "
             "last value given, or 365")
      .value("--state", options->state, "DIR",
             "Where to keep the mirror's private keys and saved requirements; by default in "
             "tfget's own state directory");
}

}  // namespace tfget::inline cli
