#include "client/cli/commands.hpp"
#include "client/cli/fleet/fleet_report.hpp"
#include "client/host/platform.hpp"
#include "client/publish/enrolment.hpp"
#include "client/session/node_envs.hpp"
#include "registry/admin/hosts.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

struct EnrolOptions {
  std::string name;
  HostOptions hosts;
  Strings environments;
  std::string output;
  bool remove = false;
};

Host with_installed(Host host, const Config& config, const Strings& environments) {
  Strings folders;
  for (const std::string& folder : environments) {
    const auto inner = mapped(read_node_envs(folder), [&](const NodeEnv& env) {
      return (Path(folder) / env.directory).string();
    });
    extend(folders, inner.empty() ? Strings{folder} : inner);
  }
  for (const std::string& folder : folders) {
    const Target target(config, {folder}, Target::Access::check);
    std::size_t unknown = 0;
    for (const Installed* package : target.packages()) {
      if (package->receipt) {
        host.installed.push_back(
            {package->receipt->sha256, package->title(), target.root().string()});
      } else {
        ++unknown;
      }
    }
    if (unknown > 0) {
      config.reporter().note(fmt::format("note: {} in {} that tfget did not install {} left out",
                                         count_of(unknown, "package"), folder,
                                         unknown == 1 ? "is" : "are"));
    }
  }
  return host;
}

std::vector<Host> hosts_to_enrol(const Config& config, const EnrolOptions& options) {
  const bool is_local = options.hosts.is_local();
  if (!is_local && !options.environments.empty()) {
    fail(ErrorKind::usage, "--env reports on this machine, so it does not go with --host");
  }
  std::vector<Host> hosts =
      is_local ? std::vector{with_installed(this_machine(config), config, options.environments)}
               : fleet_hosts(config, options.hosts);
  if (!options.name.empty() && hosts.size() > 1) {
    fail(ErrorKind::usage,
         "NAME can be given for one host only; several hosts are named after their files");
  }
  if (is_local || !options.name.empty()) {
    hosts.front().name = options.name.empty() ? own_name() : options.name;
  }
  for (const Host& host : hosts) {
    check_host_name(host.name);
  }
  return hosts;
}

Report enrol(const Config& config, const EnrolOptions& options) {
  if (options.remove && (!options.output.empty() || !options.environments.empty())) {
    fail(ErrorKind::usage, "--remove goes with neither --output nor --env");
  }
  const std::vector<Host> hosts = hosts_to_enrol(config, options);
  const Strings names = mapped(hosts, &Host::name);
  std::string place = options.output;
  if (place.empty()) {
    place =
        (options.remove ? enrol_hosts(config, {}, names) : enrol_hosts(config, hosts, {})).shown();
  } else {
    make_directories(place);
    for (const Host& host : hosts) {
      const Path file = Path(place) / (host.name + ".json");
      const Json earlier = is_file(file) ? read_json(file) : Json();
      write_file(
          file, (is_file(file) ? with_earlier_reports(host, Host::from_json(earlier.view())) : host)
                    .to_json()
                    .pretty());
    }
  }
  return {Json::object({{"place", place}, {"hosts", names}, {"removed", options.remove}}),
          {fmt::format("{} {} {} {}", options.remove ? "removed" : "enrolled", some_hosts(names),
                       options.remove ? "from" : "in", place)}};
}

}  // namespace

void add_enrol_command(Subcommand& top) {
  const auto options = std::make_shared<EnrolOptions>();
  top.command("enrol",
              "Add this machine to a registry's fleet (its list of machines), or update its entry",
              enrol, options)
      .value("NAME", options->name, "",
             "The name to list the machine under; by default its host name")
      .values("--host", options->hosts.files, "FILE|DIR",
              "Enrol the machine in this output of `tfget host --json` instead, named after the "
              "file; may repeat")
      .values("--env", options->environments, "DIR",
              "Also report the packages that are installed in this environment; may repeat")
      .value("--output", options->output, "DIR",
             "Write the description to DIR/NAME.json instead of sending it to a registry")
      .flag("--remove", options->remove, "Remove the machine from the fleet");
}

}  // namespace tfget::inline cli
