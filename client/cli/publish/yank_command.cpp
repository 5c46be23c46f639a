#include "client/cli/commands.hpp"
#include "client/cli/fleet/fleet_report.hpp"
#include "client/flow/fleet_survey.hpp"
#include "client/publish/enrolment.hpp"
#include "client/publish/write_target.hpp"
#include "registry/admin/hosts.hpp"
#include "registry/choose/report.hpp"
#include "registry/publish/registry.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

struct YankOptions {
  std::string sha256;
  std::string reason;
  std::string state;
  bool undo = false;
  bool dry_run = false;
  HostOptions hosts;
};

std::string yanked_label(const JsonView& json) {
  return fmt::format("{} {} {} ({})", json["name"].str(), json["version"].str(), json["tag"].str(),
                     json["sha256"].as<Digest>().short_hex());
}

/// The `changes` of `effect`, with the other sources' builds, which a registry does not judge.
Json changes_among_all_sources(const Config& config, const JsonView& effect,
                               const std::vector<Host>& hosts) {
  const WhatIf yanked{.without = {effect["sha256"].as<Digest>().hex()}};
  const Strings specs = mapped(effect["changes"].items(),
                               [](const JsonView& change) { return change["spec"].str(); });
  Session session(config, UserRequirements::read({.specs = specs}, config).file);
  return Json::array(specs, [&](const std::string& spec) {
    FleetSurvey survey(session, UserRequirements::read({.specs = {spec}}, config), hosts);
    const auto changed = filtered(survey.rows(yanked), std::mem_fn(&FleetRow::is_changed));
    return Json::object({{"spec", spec}, {"hosts", Json::array(changed, &FleetRow::to_json)}});
  });
}

Report preview_yank(const Config& config, const YankOptions& options) {
  const std::string hex = parse_digest_prefix(options.sha256);
  const WriteTarget target = WriteTarget::of(config);
  const auto hosts =
      options.hosts.is_local() ? std::vector<Host>() : fleet_hosts(config, options.hosts);
  Json effect;
  if (target.url.is_file()) {
    Registry registry = Registry::open(target.url.file_path(), options.state);
    effect = yank_effect(registry, registry.find_build(hex), hosts);
  } else {
    Fetcher fetcher = config.fetcher();
    effect = target.api(config, fetcher)
                 .post(fmt::format("builds/{}/yank-effect", hex),
                       Json::object({{"hosts", Json::array(hosts, named_host_json)}}));
  }
  if (effect.view()["shared"].boolean() && effect.view()["hosts"].size() > 0) {
    const auto judged = hosts.empty() ? fleet_hosts(config, options.hosts) : hosts;
    effect.set("changes", changes_among_all_sources(config, effect.view(), judged));
  }
  Strings lines{"would yank " + yanked_label(effect.view())};
  extend(lines, yank_effect_lines(effect.view()));
  return {effect, lines};
}

Report yank(const Config& config, const YankOptions& options) {
  if (options.dry_run ? options.undo : !options.hosts.is_local()) {
    fail(ErrorKind::usage, "--host needs --dry-run, and --undo cannot be given with --dry-run");
  }
  if (options.dry_run) {
    return preview_yank(config, options);
  }
  if (!options.undo && trim(options.reason).empty()) {
    fail(ErrorKind::usage, "give either --reason TEXT, which readers will see, or --undo");
  }
  const std::string hex = parse_digest_prefix(options.sha256);
  const WriteTarget target = WriteTarget::of(config);
  Json answer;
  if (target.url.is_file()) {
    const auto reason = options.undo ? std::nullopt : std::optional(options.reason);
    answer = yank_json(Registry::open(target.url.file_path(), options.state)
                           .yank(hex, reason, current_time(), options.undo ? options.reason : ""),
                       reason);
  } else {
    Fetcher fetcher = config.fetcher();
    answer = target.api(config, fetcher)
                 .post(fmt::format("builds/{}/{}", hex, options.undo ? "unyank" : "yank"),
                       Json::object({{"reason", options.reason}}));
  }
  return {answer, {(options.undo ? "restored " : "yanked ") + yanked_label(answer.view())}};
}

}  // namespace

void add_yank_command(Subcommand& top) {
  const auto options = std::make_shared<YankOptions>();
  top.command("yank", "Stop a published build from being chosen for installs, without deleting it",
              yank, options)
      .value("SHA256", options->sha256, "",
             "The build's SHA-256 digest, or at least its first 6 digits", required)
      .value("--reason", options->reason, "TEXT",
             "The reason, which users are shown; with --undo, it goes in the audit log")
      .value("--state", options->state, "DIR",
             "For a registry in a directory, where its private keys and catalogue are; by default "
             "that directory's name with .state added")
      .flag("--undo", options->undo, "Let a yanked build be chosen again")
      .flag("--dry-run", options->dry_run,
            "Show which machines would get another build, without yanking this one")
      .values("--host", options->hosts.files, "FILE|DIR",
              "With --dry-run, check the machine in this output of `tfget host --json`; by default "
              "the enrolled machines");
}

}  // namespace tfget::inline cli
