#include "client/cli/commands.hpp"
#include "client/cli/fleet/per_host.hpp"
#include "client/cli/install_report.hpp"
#include "client/cli/options.hpp"
#include "client/env/journal.hpp"
#include "client/flow/planning.hpp"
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
  bool compile_all = false;
  bool compile_none = false;
  bool is_exact = false;
  bool per_host = false;
  Strings files;
  std::string checkouts;
};

/// Without reflinks or hard links each file would be written twice, first in the cache.
std::shared_ptr<const Cache> cache_for(const Target& target, LinkMode link_mode,
                                       bool is_temporary) {
  const Cache& cache = target.config().cache();
  const Path work = target.root() / work_folder;
  const bool has_links =
      link_mode == LinkMode::hardlink ||
      (link_mode == LinkMode::clone && target.lock() != nullptr && cache.clones_into(work));
  const bool moves =
      target.lock() != nullptr && target.prefix() == nullptr && (is_temporary || !has_links);
  return std::make_shared<Cache>(cache.root().parent_path(),
                                 moves ? work / (".tmp-" + random_hex(8)) : Path());
}

Compile compile_mode(const InstallCommandOptions& options) {
  if (options.compile_none) {
    return Compile::none;
  }
  return options.compile_all ? Compile::all : Compile::imported;
}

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
                              .lacks_dependencies = options.choice.no_dependencies,
                              .hosts_described = options.hosts.describes(),
                              .on_tested = std::bind_front(&SmokeReports::add, &reports),
                              .link_mode = link_mode,
                              .may_move = true,
                              .compile = compile_mode(options),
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

InstallOutcome install_one(const Config& given, const InstallCommandOptions& options) {
  const LinkMode link_mode = parse_link_mode(
      options.link_mode.empty() ? environment_value("TFGET_LINK_MODE") : options.link_mode);
  if (options.overwrite && options.target.prefix.empty()) {
    fail(ErrorKind::usage, "--overwrite goes with --prefix");
  }
  if (!given.options.roots.empty() && given.options.registry.empty() &&
      environment_value("TFGET_ROOT").empty() && !is_file(given.options.roots.front()) &&
      (is_folder(given.options.roots.front()) ||
       Path(given.options.roots.front()).has_parent_path())) {
    throw Error(
        ErrorKind::usage, "--root takes a registry's root.json or its fingerprint, unlike pip's",
        "install into an environment with --env DIR, or into a directory with --target DIR");
  }
  std::optional<TempDir> scratch;
  Config config = given;
  // As in pip, any value turns the cache off.
  const bool is_temporary = !config.pip_settings().value("no-cache-dir").empty();
  if (is_temporary) {
    config.use_cache(std::make_shared<Cache>(scratch.emplace().path()));
  }
  config.probe_cache = ProbeCache(config.cache().root() / "memos");
  Target target(config, options.target,
                options.dry_run ? Target::Access::look : Target::Access::create);
  target.look_for_files();
  const PossibleEnvs possible =
      possible_envs_for(target, target.is_named() || target.exists(), options.hosts,
                        options.dry_run ? Purpose::plan : Purpose::install);
  ChoiceOptions choice = options.choice;
  if (!options.dry_run) {
    choice.checkouts =
        options.checkouts.empty()
            ? config.state() / "checkouts" / Digest::of(target.root().string()).short_hex()
            : normal_path(options.checkouts);
  }
  const auto wanted = UserRequirements::read(std::move(choice), target.config());
  wanted.note_settings(target.config());
  Config for_install = target.config();
  for_install.use_cache(cache_for(target, link_mode, is_temporary));
  Session session(std::move(for_install), wanted.file);
  Planning planning(session, wanted, possible);
  planning.expect_fitting_options();
  planning.request.upgrade = options.upgrade;
  planning.request.reinstall = options.reinstall;
  planning.request.is_exact = options.is_exact;
  if (options.is_exact && planning.request.requirements.empty() && !planning.request.lock_file) {
    throw Error(ErrorKind::usage,
                "these files list no requirements, so a sync would empty the environment",
                "`tfget uninstall` removes packages by name");
  }

  InstallResult result = options.dry_run ? previewed(joined(planning.plan(PlanDepth::preview)),
                                                     planning.session().sources())
                                         : installed(planning, target, options, link_mode);
  if (target.environment() != nullptr) {
    note_hidden(*target.environment(), result.plan);
  }
  for (const auto& warning : result.plan.warnings) {
    config.reporter().warn(warning);
  }
  return {install_report(result, target, options.dry_run), result.plan};
}

Report install(const Config& config, const InstallCommandOptions& options) {
  if (!options.per_host) {
    return install_one(config, options).report;
  }
  return install_per_host(config, {options.choice, options.target, options.hosts, options.dry_run},
                          [&](const TargetOptions& target, const HostOptions& hosts) {
                            InstallCommandOptions one = options;
                            one.target = target;
                            one.hosts = hosts;
                            return install_one(config, one);
                          });
}

Report sync_environment(const Config& config, const InstallCommandOptions& given) {
  InstallCommandOptions options = given;
  extend(options.choice.requirement_files, options.files);
  return install(config, options);
}

void declare_install(Subcommand& command, InstallCommandOptions& options) {
  command.with(declare_files, options.choice)
      .with(declare_projects, options.choice)
      .with(options.target)
      .with(declare_places, options.target)
      .as_in_pip("--break-system-packages", "",
                 "Allow changes to a Python that the operating system manages")
      .with(options.hosts)
      .flag("--per-host", options.per_host,
            "Create one environment inside --env DIR for each kind of machine; `tfget run` picks "
            "the right one")
      .with(options.choice)
      .flag("--dry-run", options.dry_run,
            "Show what would be installed, without changing the environment")
      .value("--link-mode", options.link_mode, "clone|copy|hardlink",
             "How to put files from the cache into the environment; by default clone, which copies "
             "where the disk cannot clone")
      .as_in_pip("--no-cache-dir,--no-cache", "", "Do not read or write the cache")
      .flag("--compile,--compile-bytecode", options.compile_all,
            "Compile every module to bytecode; by default only those that the smoke test imports")
      .flag("--no-compile", options.compile_none, "Do not compile any module to bytecode")
      .value("--src", options.checkouts, "DIR",
             "Where to clone editable git+ URLs; by default in tfget's own state directory")
      .flag("--no-smoke", options.no_smoke,
            "Skip the smoke test, a short run of each requested package after it is installed")
      .flag("--keep-failed", options.keep_failed,
            "Keep a package that fails its smoke test, instead of undoing the install")
      .flag("-U,--upgrade", options.upgrade,
            "Upgrade the named packages, even if the installed versions meet the requirements")
      .flag("--reinstall,--force-reinstall", options.reinstall,
            "Reinstall packages that are already installed")
      .flag("--report", options.report, report_help);
}

}  // namespace

void add_install_command(Subcommand& top) {
  const auto options = std::make_shared<InstallCommandOptions>();
  top.command("install", "Install the best builds that will run on this machine, and test them",
              install, options)
      .values(
          "SPEC", options->choice.specs, "",
          "A requirement such as tensorflow-gpu==1.12, or a file, a URL or a project's directory")
      .with(declare_install, *options)
      .with(declare_prefix, options->target.prefix)
      .with(declare_layout, options->choice.layout)
      .with(declare_symbols, options->choice.symbols)
      .flag("--overwrite", options->overwrite,
            "With --prefix, overwrite files that tfget did not install or that have been edited");

  const auto exact = std::make_shared<InstallCommandOptions>();
  exact->is_exact = true;
  top.command("sync",
              "Make an environment match requirements or lock files, removing every other package",
              sync_environment, exact)
      .values("FILE", exact->files, "",
              "A requirements file, lock file, pyproject.toml or environment.yml")
      .with(declare_install, *exact);
}

}  // namespace tfget::inline cli
