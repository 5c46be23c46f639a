#include "client/cli/commands.hpp"
#include "client/cli/install_report.hpp"
#include "client/cli/options.hpp"
#include "client/flow/planning.hpp"
#include "client/host/detect.hpp"
#include "client/publish/smoke_reports.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

struct InstallCommandOptions {
  ChoiceOptions choice;
  TargetOptions target;
  HostOptions hosts;
  std::string link_mode;
  bool overwrite = false;
  bool dry_run = false;
  bool no_smoke = false;
  bool keep_failed = false;
  bool upgrade = false;
  bool reinstall = false;
  bool report = false;
};

/// It fails where the install would, on a build that a mirror lists but left out.
InstallResult previewed(Plan plan, Sources& sources) {
  for (const Step& step : plan.steps) {
    if (const auto absence = sources.absence_of(*step.candidate)) {
      throw Error(*absence);
    }
  }
  return {std::move(plan)};
}

/// Reports the smoke tests if that was asked for.
InstallResult installed(Planning& planning, const Target& target,
                        const InstallCommandOptions& options, LinkMode link_mode) {
  SmokeReports reports(planning.session(), options.report);
  const InstallOptions wanted{.smoke = !options.no_smoke,
                              .keep_failed = options.keep_failed,
                              .hosts_described = options.hosts.describes(),
                              .on_tested = std::bind_front(&SmokeReports::add, &reports),
                              .link_mode = link_mode,
                              .history = target.config().history()};
  const Overwrite own = options.reinstall ? Overwrite::own : Overwrite::nothing;
  try {
    InstallResult result =
        planning.install(target, wanted, options.overwrite ? Overwrite::all : own);
    reports.send();
    return result;
  } catch (const SmokeFailure&) {
    reports.send();
    throw;
  }
}

/// A package outside the environment's own records is not removed, though the plan "replaces" it.
void note_hidden(const Environment& environment, Plan& plan) {
  for (const Installed& package : environment.external()) {
    for (const Step& step : plan.steps) {
      if (step.replaces && step.replaces->build.name == package.metadata.name) {
        plan.warnings.push_back(fmt::format("{} takes the place of {}, which stays in {}",
                                            step.candidate->build.title(), package.title(),
                                            package.info.parent_path().string()));
      }
    }
  }
}

Report install(const Config& given, const InstallCommandOptions& options) {
  const LinkMode link_mode = parse_link_mode(
      options.link_mode.empty() ? environment_value("TFGET_LINK_MODE") : options.link_mode);
  if (options.overwrite && options.target.prefix.empty()) {
    fail(ErrorKind::usage, "--overwrite goes with --prefix");
  }
  Config config = given;
  config.probe_cache = ProbeCache(config.cache().root() / "memos");
  Target target(config, options.target,
                options.dry_run ? Target::Access::look : Target::Access::create);
  target.look_for_files();
  const PossibleEnvs possible =
      possible_envs_for(target, target.is_named() || target.exists(), options.hosts,
                        options.dry_run ? Purpose::plan : Purpose::install);
  const auto wanted = UserRequirements::read(options.choice, target.config());
  wanted.note_settings(target.config());
  Session session(target.config(), wanted.file);
  Planning planning(session, wanted, possible);
  planning.expect_fitting_options();
  planning.request.upgrade = options.upgrade;
  planning.request.reinstall = options.reinstall;

  InstallResult result = options.dry_run ? previewed(joined(planning.plan(PlanDepth::preview)),
                                                     planning.session().sources())
                                         : installed(planning, target, options, link_mode);
  if (target.environment() != nullptr) {
    note_hidden(*target.environment(), result.plan);
  }
  for (const auto& warning : result.plan.warnings) {
    config.reporter().warn(warning);
  }
  return install_report(result, target, options.dry_run);
}

}  // namespace

void add_install_command(Subcommand& top) {
  const auto options = std::make_shared<InstallCommandOptions>();
  top.command("install", "Install the best build that will run here, and test it", install, options)
      .values("SPEC", options->choice.specs, "",
              "A requirement such as tensorflow-gpu==1.12, or a build's file or URL")
      .with(declare_files, options->choice)
      .with(options->target)
      .with(declare_prefix, options->target.prefix)
      .with(declare_layout, options->choice.layout)
      .with(declare_symbols, options->choice.symbols)
      .flag("--overwrite", options->overwrite, "Replace files that are in the way in --prefix")
      .with(options->hosts)
      .with(options->choice)
      .flag("--dry-run", options->dry_run, "Print the plan, and leave the environment alone")
      .value("--link-mode", options->link_mode, "clone|copy|hardlink",
             "How files come from the cache; hard links share every edit")
      .flag("--no-smoke", options->no_smoke, "Skip the smoke test")
      .flag("--keep-failed", options->keep_failed,
            "Leave a build that fails its smoke test installed")
      .flag("-U,--upgrade", options->upgrade, "Choose afresh, even if what is installed would do")
      .flag("--reinstall", options->reinstall, "Install again what is already installed")
      .flag("--report", options->report, report_help);
}

}  // namespace tfget::inline cli
