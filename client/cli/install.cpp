#include "client/cli/commands.hpp"
#include "client/cli/conflict_advice.hpp"
#include "client/cli/install_report.hpp"
#include "client/cli/options.hpp"
#include "client/flow/library_choice.hpp"
#include "client/flow/places.hpp"
#include "client/host/detect.hpp"
#include "client/prefix/library_installer.hpp"
#include "client/publish/smoke_reports.hpp"
#include "schema/base/system.hpp"

namespace tfget {
namespace {

struct InstallCommandOptions {
  ChoiceOptions choice;
  TargetOptions target;
  HostOptions hosts;
  std::string prefix;
  std::string layout;
  std::string link_mode;
  bool overwrite = false;
  bool dry_run = false;
  bool no_smoke = false;
  bool keep_failed = false;
  bool upgrade = false;
  bool reinstall = false;
  bool report = false;

  Target::Access access() const { return dry_run ? Target::Access::look : Target::Access::create; }
  LinkMode mode() const {
    return parse_link_mode(link_mode.empty() ? environment_value("TFGET_LINK_MODE") : link_mode);
  }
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

/// Runs `install`, and reports its smoke tests if that was asked for.
InstallResult carry_out(Session& session, const InstallCommandOptions& options,
                        const std::function<InstallResult(InstallOptions)>& install) {
  SmokeReports reports(session, options.report);
  InstallOptions wanted{!options.no_smoke, options.keep_failed, options.hosts.describes()};
  wanted.on_tested = std::bind_front(&SmokeReports::add, &reports);
  wanted.link_mode = options.mode();
  wanted.history = history_of(session);
  try {
    InstallResult result = install(std::move(wanted));
    reports.send();
    return result;
  } catch (const SmokeFailure&) {
    reports.send();
    throw;
  }
}

Request request_of(Session& session, const InstallCommandOptions& options,
                   const MarkerEnvironment& markers) {
  Request request = options.choice.request(session, markers);
  request.upgrade = options.upgrade;
  request.reinstall = options.reinstall;
  return request;
}

void warn_of(const Plan& plan, Reporter& reporter) {
  for (const auto& warning : plan.warnings) {
    reporter.warn(warning);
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

Report install_packages(Session& session, const InstallCommandOptions& options) {
  refuse_library_options(options.choice, options.layout);
  if (options.overwrite) {
    fail(ErrorKind::usage, "--overwrite goes with --prefix");
  }
  Target target(session, options.target, options.access());
  target.look_for_files();
  const Places places =
      places_for(session, target, options.target.is_named() || target.environment() != nullptr,
                 options.hosts, options.dry_run ? Purpose::plan : Purpose::install);
  const Request request = request_of(session, options, places.markers());
  const PlanDepth depth = options.dry_run ? PlanDepth::preview : PlanDepth::full;
  Report report;
  const auto use = [&](const std::vector<Destination>& destinations,
                       const ProvidedPython* provided) {
    const auto install = [&](InstallOptions wanted) {
      wanted.interpreter = provided;
      wanted.last_written =
          target.environment() != nullptr ? target.environment()->last_written() : 0;
      return Installer(session.planner(), session.acquirer(), session.sources(),
                       session.local_host(), session.reporter())
          .install(*target.lock(), request, destinations, wanted);
    };
    InstallResult result =
        options.dry_run
            ? previewed(session.planner().plan(request, destinations, depth), session.sources())
            : carry_out(session, options, install);
    if (target.environment() != nullptr) {
      note_hidden(*target.environment(), result.plan);
    }
    warn_of(result.plan, session.reporter());
    report = environment_report(result, target,
                                provided != nullptr ? std::optional(*provided) : std::nullopt,
                                options.dry_run);
  };
  try {
    with_fitting_python(session, options.choice, request, places, depth, use);
  } catch (const PlanConflict& conflict) {
    throw with_ways_out(conflict, session, options.choice.specs, target.root());
  }
  return report;
}

Report install_libraries(Session& session, const InstallCommandOptions& options) {
  const PrefixTarget target(session, options.prefix, options.target, options.access());
  LibraryPlanner planner = library_planner(
      session, options.choice,
      request_of(session, options, markers_of(options.hosts.hosts(session).front())), options.hosts,
      options.layout, &target.prefix());
  const Overwrite overwrite = options.overwrite
                                  ? Overwrite::all
                                  : (options.reinstall ? Overwrite::own : Overwrite::nothing);
  const auto install = [&](const InstallOptions& wanted) {
    return LibraryInstaller(planner, session.sources(), session.local_host(), session.reporter())
        .install(*target.lock(), target.prefix(), wanted, overwrite);
  };
  try {
    const InstallResult result =
        options.dry_run ? previewed(joined(planner.plan(PlanDepth::preview)), session.sources())
                        : carry_out(session, options, install);
    warn_of(result.plan, session.reporter());
    return prefix_report(result, target, options.dry_run);
  } catch (const NoFit& refusal) {
    throw with_suggestions(refusal, session, options.choice, planner);
  }
}

Report install(Session& session, const InstallCommandOptions& options) {
  options.mode();
  session.use_memos();
  return (options.prefix.empty() ? install_packages : install_libraries)(session, options);
}

}  // namespace

void add_install_command(Subcommand& top) {
  top.command(
      "install", "Install the best build that will run here, and test it", install,
      [](Subcommand& command, InstallCommandOptions& options) {
        command.values("SPEC", options.choice.specs, "",
                       "A requirement such as tensorflow-gpu==1.12, or a build's file or URL");
        declare_files(command, options.choice);
        declare(command, options.target);
        declare_prefix(command, options.prefix);
        declare_layout(command, options.layout);
        declare_symbols(command, options.choice.symbols);
        command.flag("--overwrite", options.overwrite,
                     "Replace files that are in the way in --prefix");
        declare(command, options.hosts);
        declare(command, options.choice);
        command.flag("--dry-run", options.dry_run,
                     "Print the plan, and leave the environment alone");
        command.value("--link-mode", options.link_mode, "clone|copy|hardlink",
                      "How files come from the cache; hard links share every edit");
        command.flag("--no-smoke", options.no_smoke, "Skip the smoke test");
        command.flag("--keep-failed", options.keep_failed,
                     "Leave a build that fails its smoke test installed");
        command.flag("-U,--upgrade", options.upgrade,
                     "Choose afresh, even if what is installed would do");
        command.flag("--reinstall", options.reinstall, "Install again what is already installed");
        command.flag("--report", options.report, report_help);
      });
}

}  // namespace tfget
