#include "client/flow/host_plans.hpp"

#include <algorithm>

#include "client/flow/places.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

/// One host's own copies of the sources' candidates. What planning learns of one, such as the wheel
/// that a source archive gives, holds for that host alone.
class OwnListing {
 public:
  explicit OwnListing(Sources& sources) : m_sources(&sources) {}

  std::vector<CandidatePtr> candidates(const std::string& name) {
    const std::vector<CandidatePtr> shared = m_sources->candidates(name);
    const std::scoped_lock lock(m_mutex);
    const auto [own, is_new] = m_copies.try_emplace(name);
    if (is_new) {
      for (const CandidatePtr& candidate : shared) {
        own->second.push_back(std::make_shared<Candidate>(*candidate));
      }
    }
    return own->second;
  }

 private:
  Sources* m_sources;
  std::mutex m_mutex;
  std::map<std::string, std::vector<CandidatePtr>> m_copies;
};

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

Places local_places(Session& session, const HostOptions& options, const std::string& python) {
  // A bare version would have to match the default environment, which has no say here.
  const bool is_version = Dotted::try_parse(python).has_value();
  const TempDir unused;
  const Target target(session, {is_version ? unused.path().string() : "", python},
                      Target::Access::look);
  return places_for(session, target, false, options, Purpose::plan);
}

Places described_places(Session& session, Host host, const std::string& python) {
  if (!python.empty()) {
    host.python = Dotted::try_parse(python);
    host.python_abi.clear();
    host.interpreters.clear();
  }
  if (!host.python || host.os.empty() || host.arch.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("its {} is not known, and the files to take depend on that",
                    host.python ? "system or architecture" : "Python version"),
        "give `os`, `arch` and `python` in the host's file; `tfget host --json` writes them");
  }
  return {.at_hand = described_destinations({host}, session.pythons()),
          .hosts = python.empty() ? std::vector{host} : std::vector<Host>(),
          .is_here = false,
          .is_local = false};
}

HostPlan plan_for_one(Session& session, const ChoiceOptions& choice, const HostPlanning& planning,
                      const std::string& name, Places places) {
  places.earlier = planning.earlier;
  places.host_name = name;
  Request request = choice.request(session, places.markers());
  request.listing =
      std::bind_front(&OwnListing::candidates, std::make_shared<OwnListing>(session.sources()));
  HostPlan result{name};
  const auto plan = [&](std::vector<Destination> destinations, const ProvidedPython* provided) {
    for (Destination& destination : destinations) {
      destination.installed.clear();
      destination.supplies = {};
    }
    Request adjusted = request;
    if (planning.adjust) {
      planning.adjust(name, adjusted, destinations);
    }
    result.plan = session.planner().plan(adjusted, destinations, planning.depth);
    result.interpreter = provided != nullptr ? std::optional(*provided) : std::nullopt;
  };
  with_fitting_python(session, choice, request, places, planning.depth, plan);
  return result;
}

}  // namespace

std::vector<HostPlan> plan_for_hosts(Session& session, const ChoiceOptions& choice,
                                     const HostOptions& options, const HostPlanning& planning) {
  if (options.is_local()) {
    return {plan_for_one(session, choice, planning, "local",
                         local_places(session, options, planning.python))};
  }
  const std::vector<Host> hosts = options.hosts(session);
  const Strings names = names_of(options);
  std::vector<HostPlan> plans;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::string context = "for the host " + names[i];
    try {
      plans.push_back(plan_for_one(session, choice, planning, names[i],
                                   described_places(session, hosts[i], planning.python)));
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
