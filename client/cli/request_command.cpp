#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/flow/planning.hpp"
#include "client/publish/deliver.hpp"
#include "client/resolve/explain.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"
#include "registry/server/web/feedback/hardware.hpp"
#include "registry/server/web/labels.hpp"

namespace tfget::inline cli {
namespace {

struct RequestOptions {
  std::string spec;
  std::string device;
  TargetOptions target;
  HostOptions hosts;
  bool dry_run = false;
};

/// The registry that holds the project, or else the first.
Url registry_to_ask(Session& session, const std::string& project) {
  const auto& registries = session.sources().registries();
  if (registries.empty()) {
    throw Error(ErrorKind::usage, "there is no registry to ask",
                "add one with `tfget source add`, or name one with --registry");
  }
  const RegistryReader* holder = session.sources().holder_of(project);
  return (holder != nullptr ? holder : registries.front().get())->address().url;
}

/// The machine with every Python that a build could be for. Its system libraries stay private, so
/// it names those that the refused builds missed.
Host machine_of(const std::vector<TargetEnv>& envs, const Selection& rejected) {
  Host host = envs.front().hosts.front();
  host.interpreters.clear();
  for (const TargetEnv& env : envs) {
    if (const Host& one = env.hosts.front(); one.python) {
      host.interpreters.push_back({.version = *one.python, .abi = one.python_abi});
    }
  }
  for (const Judged& judged : rejected.refused) {
    for (const Finding& finding : judged.judgement.findings) {
      std::ranges::transform(finding.missing, std::inserter(host.lacks, host.lacks.end()), lower);
    }
  }
  return hardware_of(host);
}

Report already_fits(const Judged& chosen, const RequestOptions& options) {
  return {Json::object({{"recorded", false}, {"chosen", judged_json(chosen)}}),
          {fmt::format("nothing was requested, because {} fits", label_of(*chosen.candidate)),
           fmt::format("hint: `tfget install {}` installs it", shell_quote(options.spec))}};
}

Report record(Session& session, const BuildRequest& request, const Url& registry, bool dry_run) {
  const Host& host = request.host;
  const std::string python = python_label(host);
  Strings facts{system_label(host), cpu_label(host), gpu_label(host), gpu_software_label(host),
                python.empty() ? "" : "Python " + python};
  std::erase(facts, "");
  Report report{
      Json::object({{"recorded", !dry_run},
                    {"chosen", nullptr},
                    {"registry", registry.shown()},
                    {"request", request.to_json()}}),
      {fmt::format("{} {} for a build of {} for this machine:", dry_run ? "would ask" : "asked",
                   registry.shown(), request.requirement.str())}};
  append(report.lines, facts, "  ");
  if (!dry_run) {
    report.json.set("count", deliver(request, registry, session.fetcher()));
    report.lines.push_back(registry.is_file()
                               ? "`tfget registry serve` shows it on the Wanted page"
                               : "it is listed at " + registry.resolve("wanted").shown());
  }
  return report;
}

Report request_build(const Config& config, const RequestOptions& options) {
  const Requirement requirement = BuildRequest::parse_spec(options.spec);
  if (options.hosts.paths().size() > 1) {
    fail(ErrorKind::usage, "a request is for one machine, so --host may be given only once");
  }
  const Target target(config, options.target, Target::Access::look);
  const PossibleEnvs possible{
      .on_system = envs_for(target, target.is_named(), options.hosts, Purpose::plan),
      .machines = options.hosts.hosts(config)};
  const auto wanted = UserRequirements::read(
      {.specs = {requirement.str()}, .device = options.device}, target.config());
  Session session(target.config(), wanted.file);
  const Url registry = registry_to_ask(session, requirement.name);
  Planning planning(session, wanted, possible);
  try {
    return already_fits(planning.choose().selection.ranked.front(), options);
  } catch (const NoFit& refusal) {
    return record(session,
                  {requirement, planning.request.policy.device,
                   machine_of(possible.on_system, refusal.selection())},
                  registry, options.dry_run);
  }
}

}  // namespace

void add_request_command(Subcommand& top) {
  const auto options = std::make_shared<RequestOptions>();
  top.command("request", "Ask a registry's publishers for a build, when none runs on this machine",
              request_build, options)
      .value("SPEC", options->spec, "", "A requirement such as tensorflow-gpu==1.12", required)
      .with(options->target)
      .with(options->hosts)
      .value("--device", options->device, "auto|gpu|cpu",
             "The device that the build should run on; by default auto")
      .flag("--dry-run", options->dry_run, "Show the request, without sending it");
}

}  // namespace tfget::inline cli
