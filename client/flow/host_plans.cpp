#include "client/flow/host_plans.hpp"

#include <fmt/ranges.h>
#include "client/flow/planning.hpp"
#include "registry/choose/fleet.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
namespace {

Strings names_of(const HostOptions& options) {
  Strings names;
  const auto add = [&](const std::string& stem) {
    std::string name = stem;
    for (int number = 2; includes(names, name); ++number) {
      name = fmt::format("{}-{}", stem, number);
    }
    names.push_back(name);
  };
  for (const Path& file : options.paths()) {
    add(file.stem().string());
  }
  for (const auto& [name, host] : options.given) {
    add(name);
  }
  return names.empty() ? Strings{"local"} : names;
}

PossibleEnvs local_envs(const Config& config, const HostOptions& options,
                        const std::string& python) {
  // A bare version would have to match the default environment, which has no say here.
  const bool is_version = NumericVersion::try_parse(python).has_value();
  const TempDir unused;
  const Target target(config, {is_version ? unused.path().string() : "", python},
                      Target::Access::look);
  return possible_envs_for(target, false, options, Purpose::plan);
}

PossibleEnvs envs_of_host(const Config& config, Host host, const std::string& python) {
  if (!python.empty()) {
    host.python = NumericVersion::try_parse(python);
    host.python_abi.clear();
    host.interpreters.clear();
  }
  PossibleEnvs possible{.is_here = false, .is_local = false, .machines = {host}};
  if (!host.python || host.os.empty() || host.arch.empty()) {
    possible.lack =
        Error(ErrorKind::usage,
              fmt::format("its {} is not known, and the choice of files depends on that",
                          host.python ? "system or architecture" : "Python version"),
              "give `os`, `arch` and `python` in the host's file; `tfget host --json` writes them");
    return possible;
  }
  possible.on_system = described_envs({host}, config.pythons());
  possible.hosts = python.empty() ? std::vector{host} : std::vector<Host>();
  return possible;
}

/// The first refusal stops at one requirement, so each of the others is tried alone.
NoFit with_each_requirement(const NoFit& refusal, Planning& planning) {
  std::vector<Error> gaps{refusal};
  const std::vector<Requirement> all = planning.request.requirements;
  for (const Requirement& requirement : all.size() > 1 ? all : std::vector<Requirement>()) {
    planning.request.requirements = {requirement};
    planning.request.build = requirement.name == all.front().name ? planning.request.build : "";
    try {
      planning.plan(PlanDepth::preview);
    } catch (const Error& error) {
      throw_if_interrupted();
      if (error.kind() == ErrorKind::no_fit &&
          !includes(gaps, std::string_view(error.what()),
                    [](const Error& gap) { return std::string_view(gap.what()); })) {
        gaps.push_back(error);
      }
    }
  }
  return {with_other_gaps(gaps), refusal.selection(),
          gaps.size() == 1 ? refusal.suggestions() : std::vector<Suggestion>()};
}

HostPlan plan_for_one(Session& session, const UserRequirements& wanted,
                      const HostPlanning& planning, const std::string& name,
                      PossibleEnvs possible) {
  possible.earlier = planning.earlier;
  possible.host_name = name;
  possible.may_be_libraries = planning.may_be_libraries;
  possible.adjust = [&](Request& request, std::vector<TargetEnv>& envs) {
    for (TargetEnv& env : envs) {
      std::erase_if(env.installed,
                    [&](const auto& held) { return !env.conda.brings(*held.second); });
      env.provides = {};
      for (const CandidatePtr& project : env.conda.projects) {
        env.provides.add(project->build);
      }
    }
    if (planning.adjust) {
      planning.adjust(name, request, envs);
    }
  };
  Planning one(session, wanted, std::move(possible));
  try {
    return {name, joined(one.plan(planning.depth))};
  } catch (const NoFit& refusal) {
    throw with_each_requirement(refusal, one);
  }
}

}  // namespace

std::vector<HostPlan> plan_for_hosts(Session& session, const UserRequirements& wanted,
                                     const HostOptions& options, const HostPlanning& planning) {
  if (options.is_local()) {
    return {plan_for_one(session, wanted, planning, "local",
                         local_envs(session.config(), options, planning.python))};
  }
  const std::vector<Host> hosts = options.hosts(session.config());
  const Strings names = names_of(options);
  std::vector<HostPlan> plans;
  std::optional<NoFit> first;
  std::vector<Error> gaps;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::string context = "for the host " + names[i];
    try {
      plans.push_back(plan_for_one(session, wanted, planning, names[i],
                                   envs_of_host(session.config(), hosts[i], planning.python)));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::no_fit) {
        throw error.within(context);
      }
      if (const auto* refusal = dynamic_cast<const NoFit*>(&error);
          refusal != nullptr && gaps.empty()) {
        first = *refusal;
      }
      gaps.push_back(error.within(context));
    }
  }
  if (first) {
    // A suggested command would change what the other hosts get too, and was not tried on them.
    throw NoFit(with_other_gaps(gaps), first->selection(),
                hosts.size() == 1 ? first->suggestions() : std::vector<Suggestion>());
  }
  if (!gaps.empty()) {
    throw with_other_gaps(gaps);
  }
  return plans;
}

Error with_other_gaps(const std::vector<Error>& gaps) {
  constexpr std::size_t details_of_each = 3;
  constexpr std::string_view also = "also ";
  const Error& first = gaps.front();
  Strings details = first.details();
  for (const Error& other : std::span(gaps).subspan(1)) {
    details.push_back(fmt::format("{}{}", also, other.what()));
    std::size_t shown = 0;
    for (const std::string& detail : other.details()) {
      shown = trim(detail).starts_with(also) ? 0 : shown + 1;
      if (shown <= details_of_each) {
        details.push_back("  " + detail);
      }
    }
  }
  return Error(first.kind(), first.what(), first.hint(), details).with_code(first.code());
}

std::vector<std::vector<Host>> hosts_by_files(Session& session, const UserRequirements& wanted,
                                              const std::vector<Host>& hosts,
                                              const std::string& python) {
  std::map<Digest, std::size_t> kinds;
  HostOptions distinct;
  for (const Host& host : hosts) {
    if (kinds.emplace(kind_of_host(host), kinds.size()).second) {
      distinct.given.emplace_back(host.name, host);
    }
  }
  const auto outcomes = mapped(
      plan_for_hosts(session, wanted, distinct, {.depth = PlanDepth::preview, .python = python}),
      [](const HostPlan& each) {
        std::set<std::string> files{each.plan.env.markers.at("python_version")};
        for (const Step& step : each.plan.steps) {
          const IndexFile& file = step.candidate->file;
          files.insert(fmt::format("{} {} {}",
                                   file.sha256 ? file.sha256->hex() : file.url.recorded(),
                                   to_string(step.device), step.borrowed));
        }
        return files;
      });
  std::map<std::set<std::string>, std::size_t> places;
  std::vector<std::vector<Host>> groups;
  for (const Host& host : hosts) {
    const std::size_t place =
        places.emplace(outcomes.at(kinds.at(kind_of_host(host))), places.size()).first->second;
    groups.resize(places.size());
    groups[place].push_back(host);
  }
  return groups;
}

}  // namespace tfget::inline flow
