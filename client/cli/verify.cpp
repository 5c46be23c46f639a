#include "client/verify/verify.hpp"

#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/options.hpp"
#include "client/cli/verify_report.hpp"
#include "client/host/detect.hpp"
#include "client/imports/interpreter.hpp"
#include "client/interpreter/conda_environment.hpp"
#include "client/interpreter/use.hpp"
#include "client/prefix/prefix_checker.hpp"
#include "client/publish/smoke_reports.hpp"
#include "client/session/choice.hpp"
#include "client/session/target.hpp"
#include "client/verify/dependencies.hpp"
#include "client/verify/environment_checker.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct VerifyCommandOptions {
  Strings names;
  TargetOptions target;
  std::string device;
  Strings ignored;
  bool no_smoke = false;
  bool repair = false;
  bool offline = false;
  bool report = false;
};

std::vector<const Installed*> packages_named(const Strings& names, const Environment& environment) {
  std::vector<const Installed*> packages;
  for (const Installed* package : environment.with_base_packages()) {
    if (names.empty() && package->is_tfgets()) {
      packages.push_back(package);
    }
  }
  for (const auto& name : names) {
    const auto members = environment.family_members(parse_project_name(name));
    if (std::ranges::none_of(members, &Installed::is_tfgets)) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} {}", name,
                              members.empty() ? "is not installed"
                                              : "was not installed by tfget, so it has no receipt"),
                  members.empty() ? environment.spelling_hint_for(name)
                                  : "`tfget doctor` examines what other tools installed");
    }
    std::ranges::copy_if(members, std::back_inserter(packages), [&](const Installed* member) {
      return member->is_tfgets() && !includes(packages, member);
    });
  }
  return packages;
}

Verifier verifier_of(Session& session) {
  return {session.sources(), [&](const Receipt& receipt) -> const RegistryReader& {
            return session.registry_of(receipt);
          }};
}

void send_reports(Session& session, const VerifyCommandOptions& options,
                  const std::vector<Verification>& results, const Host& host) {
  SmokeReports reports(session, options.report);
  for (const Verification& result : results) {
    if (result.smoke) {
      reports.add(result.package.receipt.value(), *result.smoke, host);
    }
  }
  reports.send();
}

/// Returns whether the environment's interpreter may be run. A provided one is checked whatever is
/// named, and its packages are taken out of `names`.
bool verify_interpreter(Session& session, const Target& target, const VerifyOptions& wanted,
                        Strings& names, Verified& verified) {
  const auto python = InstalledPython::open(interpreter_folder(target.root()));
  if (auto foreign = python ? std::nullopt : foreign_interpreter(target.root())) {
    verified.unowned.push_back(std::move(*foreign));
    return false;
  }
  Verifier verifier = verifier_of(session);
  if (python) {
    verified.interpreter =
        verify_python(*python, verifier, session.downloader(), session.config().local_host(),
                      target.lock(), wanted, session.reporter());
  } else if (const InstalledParts added = conda_additions(target.root()); !added.parts.empty()) {
    verified.interpreter =
        verify_additions(added, verifier, session.downloader(), session.config().local_host(),
                         target.lock(), wanted, session.reporter());
  }
  for (const Verification& part : verified.interpreter) {
    std::erase(names, part.package.metadata.name);
  }
  return !includes(verified.interpreter, std::optional(ErrorKind::integrity),
                   &Verification::failure);
}

void verify_packages(Session& session, const VerifyCommandOptions& options, const Target& target,
                     const Strings& names, const VerifyOptions& wanted, Verified& verified) {
  const Environment& environment = *target.environment();
  const Host host = local_host_for(session.config().local_host(), environment.python());
  EnvironmentChecker site(environment, target.lock(), session.downloader(), session.reporter());
  std::vector<const Installed*> packages = packages_named(names, environment);
  if (!names.empty()) {
    packages = site.with_unsound_dependencies(std::move(packages));
  }
  verified.packages = verifier_of(session).verify(site.site(host), packages, host, wanted);
  verified.unowned = site.startup().unowned;
  for (const Installed& package : environment.installed()) {
    if (!package.is_tfgets()) {
      verified.unchecked.push_back(package.metadata);
    }
  }
  for (const std::string& warning : site.startup().unchecked) {
    session.reporter().warn(warning);
  }
  for (const Verification& result : verified.packages) {
    for (const auto& problem :
         result.package.receipt ? dependency_problems(result.package, environment) : Strings()) {
      session.reporter().warn(fmt::format("{}: {}", result.package.title(), problem));
      add_once(verified.ill_supplied, result.package.metadata.name);
    }
  }
  send_reports(session, options, verified.packages, host);
}

void verify_libraries(Session& session, const VerifyCommandOptions& options, const Target& target,
                      VerifyOptions wanted, Verified& verified) {
  wanted.smoke_all = false;
  wanted.ignored.insert(Cause::python);  // NVIDIA's wheels are only unpacked here.
  const Host& host = session.config().local_host();
  const VerifyTarget site = verify_target_of(*target.prefix(), target.lock(), host,
                                             session.downloader(), session.reporter());
  verified.packages = verifier_of(session).verify(
      site, options.names.empty() ? target.packages() : target.named(options.names), host, wanted);
  send_reports(session, options, verified.packages, host);
}

Report verify(const Config& given, const VerifyCommandOptions& options) {
  Config config = given;
  config.trusts_receipts = true;
  VerifyOptions wanted{.smoke = !options.no_smoke,
                       .smoke_all = !options.names.empty(),
                       .repair = options.repair,
                       .offline = options.offline,
                       .device = device_option(options.device),
                       .ignored = parse_causes(options.ignored),
                       .history = config.history()};
  Verified verified;
  Strings names = options.names;
  std::optional<Session> session;
  const Target target(config, options.target,
                      options.repair ? Target::Access::change : Target::Access::check,
                      [&](const Target& opened) {
                        return verify_interpreter(session.emplace(opened.config()), opened, wanted,
                                                  names, verified);
                      });
  verified.root = target.root();
  verified.is_unfinished = target.is_unfinished();
  verified.stopped_at_interpreter = !target.exists();
  wanted.smoke = wanted.smoke && !target.is_unfinished();
  if (target.prefix() != nullptr) {
    verify_libraries(session.emplace(target.config()), options, target, wanted, verified);
  } else if (target.exists() && names.empty() == options.names.empty()) {
    verify_packages(session.value(), options, target, names, wanted, verified);
  }
  Report report = verify_report(verified, wanted);
  report.json.set(target.kind(), target.root().string());
  return report;
}

}  // namespace

void add_verify_command(Subcommand& top) {
  const auto options = std::make_shared<VerifyCommandOptions>();
  top.command("verify",
              "Check that installed packages are intact, trusted and not yanked, and that they "
              "still run",
              verify, options)
      .values("NAME", options->names, "",
              "The packages to check; by default all that tfget installed")
      .with(options->target)
      .with(declare_prefix, options->target.prefix)
      .flag("--no-smoke", options->no_smoke,
            "Skip the smoke test, a short run of each requested package")
      .flag("--repair", options->repair, "Replace damaged files, and undo an unfinished install")
      .flag("--report", options->report, report_help)
      .flag("--offline", options->offline,
            "Do not ask registries or indexes whether a package has been yanked")
      .value("--device", options->device, "gpu|cpu",
             "The device to test on; by default the one that each package was installed for")
      .values("--ignore", options->ignored, "CAUSE",
              "Accept packages despite this kind of incompatibility, such as isa (CPU "
              "instructions) or library; may repeat");
}

}  // namespace tfget::inline cli
