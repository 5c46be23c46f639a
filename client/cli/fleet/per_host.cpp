#include "client/cli/fleet/per_host.hpp"

#include "client/cli/fleet/fleet_report.hpp"
#include "client/cli/render.hpp"
#include "client/env/scripts.hpp"
#include "client/flow/host_plans.hpp"
#include "client/publish/enrolment.hpp"
#include "client/session/node_envs.hpp"
#include "registry/admin/hosts.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

/// A group keeps the directory that one of its hosts had, and a new one is named after its first.
Strings directories_for(const std::vector<std::vector<Host>>& groups,
                        const std::vector<NodeEnv>& earlier) {
  Strings directories;
  for (const auto& group : groups) {
    const auto own = std::ranges::find_if(earlier, [&](const NodeEnv& env) {
      return !includes(directories, env.directory) &&
             std::ranges::any_of(group,
                                 [&](const Host& host) { return includes(env.hosts, host.name); });
    });
    std::string name = own != earlier.end() ? own->directory : group.front().name;
    for (int number = 2; own == earlier.end() && (includes(directories, name) ||
                                                  includes(earlier, name, &NodeEnv::directory));
         ++number) {
      name = fmt::format("{}-{}", group.front().name, number);
    }
    directories.push_back(std::move(name));
  }
  return directories;
}

void expect_own_directory(const TargetOptions& target) {
  if (target.env.empty() || !target.prefix.empty() || !target.directory.empty() || target.system) {
    fail(ErrorKind::usage, "--per-host takes --env DIR, inside which it makes the environments");
  }
  if (!target.python.empty() && !NumericVersion::try_parse(target.python)) {
    fail(ErrorKind::usage, "with --per-host, --python takes a version such as 3.11");
  }
  if (stamp_of(interpreter_in(target.env))) {
    throw Error(ErrorKind::usage, target.env + " is itself an environment", "name a new folder");
  }
}

}  // namespace

Report install_per_host(
    const Config& config, const PerHostOptions& options,
    const std::function<InstallOutcome(const TargetOptions&, const HostOptions&)>& install) {
  expect_own_directory(options.target);
  const Path root = options.target.env;
  const std::vector<Host> hosts = fleet_hosts(config, options.hosts);
  for (const Host& host : hosts) {
    check_host_name(host.name);
  }
  const auto wanted = UserRequirements::read(options.choice, config);
  Session session(config, wanted.file);
  const auto groups = hosts_by_files(session, wanted, hosts, options.target.python);
  const std::vector<NodeEnv> earlier = read_node_envs(root);
  const Strings directories = directories_for(groups, earlier);

  std::vector<NodeEnv> envs;
  Json reports = Json::array();
  Strings lines;
  for (const auto& group : groups) {
    const std::string& directory = directories[envs.size()];
    const std::string heading = fmt::format("{}, for {}", (root / directory).string(),
                                            some_hosts(mapped(group, &Host::name)));
    config.reporter().note(heading);
    HostOptions members;
    std::set<Digest> kinds;
    for (const Host& host : group) {
      if (kinds.insert(kind_of_host(host)).second) {
        members.given.emplace_back(host.name, host);
      }
    }
    const InstallOutcome outcome =
        install({(root / directory).string(), options.target.python}, members);
    envs.push_back(NodeEnv::of(directory, group, outcome.plan));
    reports.push(Json::object({{"directory", directory},
                               {"hosts", envs.back().hosts},
                               {"install", outcome.report.json}}));
    lines.push_back(heading + ":");
    append(lines, outcome.report.lines, "  ");
  }
  if (!options.dry_run) {
    write_node_envs(root, envs);
    lines.push_back(
        fmt::format("on each node, `{}` uses the one that fits it",
                    shell_command({"tfget", "run", "--env", root.string(), "COMMAND"})));
  }
  for (const NodeEnv& env : earlier) {
    if (!includes(directories, env.directory)) {
      config.reporter().warn(fmt::format("no host uses {} any more; remove it once no job does",
                                         (root / env.directory).string()));
    }
  }
  return {Json::object({{"environments", reports}}), lines};
}

}  // namespace tfget::inline cli
