#include "client/cli/fleet/per_host.hpp"

#include <numeric>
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

/// An environment is made with this machine's Python, so it cannot serve another system.
std::vector<Host> servable(std::vector<Host> hosts, Reporter& reporter) {
  const Strings others =
      mapped(filtered(hosts, [](const Host& host) { return is_foreign(host); }), &Host::name);
  std::erase_if(hosts, [&](const Host& host) { return includes(others, host.name); });
  if (hosts.empty()) {
    fail(ErrorKind::usage,
         "an environment that is made here cannot serve {}, whose operating system or CPU "
         "architecture differs",
         some_hosts(others));
  }
  if (!others.empty()) {
    reporter.warn(
        fmt::format("leaving out {}, since an environment that is made here cannot serve another "
                    "operating system or CPU architecture",
                    some_hosts(others)));
  }
  for (const Host& host : hosts) {
    check_host_name(host.name);
  }
  return hosts;
}

HostOptions one_of_each_kind(const std::vector<Host>& group) {
  HostOptions members;
  std::set<Digest> kinds;
  for (const Host& host : group) {
    if (kinds.insert(kind_of_host(host)).second) {
      members.given.emplace_back(host.name, host);
    }
  }
  return members;
}

/// An environment links to the Python that it was made from, unless that was provided.
void warn_of_python(const TargetEnv& env, const std::vector<Host>& group, Reporter& reporter) {
  if (!env.python || env.interpreter || env.python->is_virtual) {
    return;
  }
  const Path python = real_path(env.python->interpreter.path);
  const auto lacks_it = [&](const Host& host) {
    return !host.interpreters.empty() &&
           !includes(host.interpreters, python,
                     [](const Interpreter& own) { return real_path(own.path); });
  };
  if (const Strings names = mapped(filtered(group, lacks_it), &Host::name); !names.empty()) {
    reporter.warn(
        fmt::format("the environment runs {}, which is not among the Pythons of {}; make sure that "
                    "they can reach that path",
                    python.string(), some_hosts(names)));
  }
}

/// The list once `made` is there, while the other groups still have what they had.
std::vector<NodeEnv> with_env(std::vector<NodeEnv> envs, const NodeEnv& made) {
  for (NodeEnv& env : envs) {
    std::erase_if(env.hosts, [&](const std::string& name) { return includes(made.hosts, name); });
  }
  std::erase_if(envs, [&](const NodeEnv& env) { return env.directory == made.directory; });
  envs.push_back(made);
  return envs;
}

void expect_own_directory(const TargetOptions& target) {
  if (target.env.empty() || !target.prefix.empty() || !target.directory.empty() || target.system) {
    fail(ErrorKind::usage, "--per-host takes --env DIR, inside which it makes the environments");
  }
  if (!target.python.empty() && !NumericVersion::try_parse(target.python)) {
    fail(ErrorKind::usage, "with --per-host, --python takes a version such as 3.11");
  }
  if (stamp_of(interpreter_in(target.env))) {
    throw Error(ErrorKind::usage, target.env + " is itself an environment", "name a new directory");
  }
}

}  // namespace

Report install_per_host(
    const Config& config, const PerHostOptions& options,
    const std::function<InstallOutcome(const TargetOptions&, const HostOptions&)>& install) {
  expect_own_directory(options.target);
  const Path root = options.target.env;
  const auto wanted = UserRequirements::read(options.choice, config);
  Session session(config, wanted.file);
  const auto groups = hosts_by_files(
      session, wanted, servable(fleet_hosts(config, options.hosts), config.reporter()),
      options.target.python);
  const std::vector<NodeEnv> earlier = read_node_envs(root);
  const Strings directories = directories_for(groups, earlier);
  // New environments come first, so that a host that leaves a group has its own before that
  // changes.
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t index) {
    return !includes(earlier, directories[index], &NodeEnv::directory);
  });

  std::vector<NodeEnv> envs = earlier;
  Json reports = Json::array();
  Strings lines;
  for (const std::size_t index : order) {
    const NodeEnv env = NodeEnv::of(directories[index], groups[index]);
    const std::string heading =
        fmt::format("{}, for {}", (root / env.directory).string(), some_hosts(env.hosts));
    config.reporter().note(heading);
    const InstallOutcome outcome = install({(root / env.directory).string(), options.target.python},
                                           one_of_each_kind(groups[index]));
    warn_of_python(outcome.plan.env, groups[index], config.reporter());
    envs = with_env(std::move(envs), env);
    if (index == order.back()) {
      std::erase_if(envs,
                    [&](const NodeEnv& each) { return !includes(directories, each.directory); });
    }
    if (!options.dry_run) {
      write_node_envs(root, envs);
    }
    reports.push(Json::object(
        {{"directory", env.directory}, {"hosts", env.hosts}, {"install", outcome.report.json}}));
    lines.push_back(heading + ":");
    append(lines, outcome.report.lines, "  ");
  }
  if (!options.dry_run) {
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
