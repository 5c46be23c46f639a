#include "client/flow/host_plans.hpp"

#include <algorithm>

#include "client/flow/planning.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

Strings names_of(const HostOptions& options) {
  Strings names;
  const auto add = [&](const std::string& stem) {
    std::string name = stem;
    for (int number = 2; std::ranges::count(names, name) > 0; ++number) {
      name = fmt::format("{}-{}", stem, number);
    }
    names.push_back(name);
  };
  for (const Path file : options.files) {
    add(file.stem().string());
  }
  for (const auto& [name, host] : options.given) {
    add(name);
  }
  return names.empty() ? Strings{"local"} : names;
}

Places local_places(const Config& config, const HostOptions& options, const std::string& python) {
  // A bare version would have to match the default environment, which has no say here.
  const bool is_version = Dotted::try_parse(python).has_value();
  const TempDir unused;
  const Target target(config, {is_version ? unused.path().string() : "", python},
                      Target::Access::look);
  return places_for(target, false, options, Purpose::plan);
}

Places described_places(const Config& config, Host host, const std::string& python) {
  if (!python.empty()) {
    host.python = Dotted::try_parse(python);
    host.python_abi.clear();
    host.interpreters.clear();
  }
  Places places{.is_here = false, .is_local = false, .machines = {host}};
  if (!host.python || host.os.empty() || host.arch.empty()) {
    places.lack =
        Error(ErrorKind::usage,
              fmt::format("its {} is not known, and the files to take depend on that",
                          host.python ? "system or architecture" : "Python version"),
              "give `os`, `arch` and `python` in the host's file; `tfget host --json` writes them");
    return places;
  }
  places.at_hand = described_destinations({host}, config.pythons());
  places.hosts = python.empty() ? std::vector{host} : std::vector<Host>();
  return places;
}

HostPlan plan_for_one(Session& session, const UserRequirements& wanted,
                      const HostPlanning& planning, const std::string& name, Places places) {
  places.earlier = planning.earlier;
  places.host_name = name;
  places.may_be_libraries = planning.may_be_libraries;
  places.adjust = [&](Request& request, std::vector<Destination>& destinations) {
    for (Destination& destination : destinations) {
      destination.installed.clear();
      destination.supplies = {};
    }
    if (planning.adjust) {
      planning.adjust(name, request, destinations);
    }
  };
  return {name, joined(Planning(session, wanted, std::move(places)).plan(planning.depth))};
}

}  // namespace

std::vector<HostPlan> plan_for_hosts(Session& session, const UserRequirements& wanted,
                                     const HostOptions& options, const HostPlanning& planning) {
  if (options.is_local()) {
    return {plan_for_one(session, wanted, planning, "local",
                         local_places(session.config(), options, planning.python))};
  }
  const std::vector<Host> hosts = options.hosts(session.config());
  const Strings names = names_of(options);
  std::vector<HostPlan> plans;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::string context = "for the host " + names[i];
    try {
      plans.push_back(plan_for_one(session, wanted, planning, names[i],
                                   described_places(session.config(), hosts[i], planning.python)));
    } catch (const NoFit& refusal) {
      // A suggested command would change what the other hosts get too, and was not tried on them.
      throw NoFit(refusal.within(context), refusal.selection(),
                  hosts.size() == 1 ? refusal.suggestions() : std::vector<Suggestion>());
    } catch (const Error& error) {
      throw error.within(context);
    }
  }
  return plans;
}

}  // namespace tfget
