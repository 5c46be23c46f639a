#include "client/flow/fleet_survey.hpp"

#include <fmt/ranges.h>

#include "client/flow/planning.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/finder.hpp"
#include "client/interpreter/series.hpp"
#include "client/runtime/finder.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
namespace {

std::string system_of(const Host& host) {
  return fmt::format("{} {} {}", host.os, host.arch, host.libc ? host.libc->str() : "");
}

/// All that a runtime's choice depends on.
std::string runtime_side_of(const Host& host) {
  return fmt::format(
      "{} {} {} {} {} {}", system_of(host), host.driver.value_or(NumericVersion()).str(),
      host.driver_cuda.value_or(NumericVersion()).str(), host.python.value_or(NumericVersion())[0],
      to_set(mapped(host.gpus, [](const Gpu& gpu) { return gpu.cc ? gpu.cc->str() : ""; })),
      mapped(host.off_path,
             [](const OffPathLibrary& library) { return library.path + library.version; }));
}

std::string address_of(const Candidate& candidate) {
  return candidate.id()->file.url.recorded();
}

/// The builds of each project that a registry holds and that `builds` may require, however far.
std::vector<CandidatePtr> held_dependencies(std::vector<CandidatePtr> builds, Sources& sources) {
  const auto own = static_cast<std::ptrdiff_t>(builds.size());
  std::set<std::string> lines;
  auto names = to_set(mapped(builds, [](const CandidatePtr& each) { return each->build.name; }));
  for (std::size_t index = 0; index < builds.size(); ++index) {
    const CandidatePtr build = builds[index];
    for (const std::string& line : build->build.requires_dist) {
      const auto needed =
          lines.insert(line).second ? Requirement::try_parse_published(line) : std::nullopt;
      if (needed && names.insert(needed->name).second &&
          sources.holder_of(needed->name) != nullptr) {
        extend(builds, sources.candidates(needed->name));
      }
    }
  }
  return {builds.begin() + own, builds.end()};
}

}  // namespace

FleetSurvey::FleetSurvey(Session& session, UserRequirements wanted, const std::vector<Host>& hosts)
    : m_session(&session), m_wanted(std::move(wanted)), m_hosts(&hosts) {
  const MarkerEnvironment markers = markers_of(hosts.front());
  m_request = m_wanted.request(session.for_host(hosts.front(), markers), markers, {});
  if (m_request.requirements.size() != 1) {
    fail(ErrorKind::usage, "each SPEC names one project or one file");
  }
  const Requirement& named = requirement();
  if (!m_request.direct.empty()) {
    m_candidates = {m_request.direct.begin()->second};
    return;
  }
  std::set<const Sources*> asked;
  std::set<std::string> listed;
  for (const Host& host : hosts) {
    Sources& sources = sources_for(host);
    for (const std::string& name : asked.insert(&sources).second
                                       ? names_to_search(named.name, m_request.policy.device)
                                       : Strings()) {
      extend(m_candidates, filtered(sources.candidates(name), [&](const CandidatePtr& each) {
               return named.specifiers.contains(each->build.version) &&
                      listed.insert(address_of(*each)).second;
             }));
    }
  }
  if (!m_request.no_dependencies) {
    m_dependencies = held_dependencies(m_candidates, sources_for(hosts.front()));
  }
  m_is_stated = sources_for(hosts.front()).holder_of(named.name) != nullptr && !named.marker &&
                m_request.runtimes.empty() && m_dependencies.empty() &&
                std::ranges::all_of(m_candidates, [](const CandidatePtr& each) {
                  return each->listed.has_value();
                });
}

std::vector<CandidatePtr> FleetSurvey::builds_concerned() const {
  std::vector<CandidatePtr> all = m_candidates;
  extend(all, m_dependencies);
  return all;
}

bool FleetSurvey::leaves_out_dependencies(const std::vector<FleetRow>& rows) const {
  return m_is_stated && !m_request.no_dependencies &&
         std::ranges::any_of(rows, [](const FleetRow& row) {
           return row.choice.chosen && !row.choice.chosen->candidate->build.requires_dist.empty();
         });
}

Sources& FleetSurvey::sources_for(const Host& host) {
  Sources*& sources = m_sources[system_of(host)];
  if (sources == nullptr) {
    sources = &m_session->for_host(host, markers_of(host)).sources();
  }
  return *sources;
}

RuntimeCost FleetSurvey::runtime_cost(const Judged& judged, const Host& host) {
  const Build& build = judged.candidate->build;
  const auto [cost, is_new] = m_runtimes.try_emplace(
      fmt::format("{} {}", runtime_key(build, judged.runtime), runtime_side_of(host)));
  if (is_new) {
    const TargetEnv env{.hosts = {host}, .markers = markers_of(host), .kind = build.kind};
    cost->second =
        find_runtime(with_provided(build, env.provides, requirement().extras), judged.runtime,
                     {&m_request, &env, &env.provides, &sources_for(host), std::identity()})
            .cost;
  }
  return cost->second;
}

FleetChooser FleetSurvey::chooser(std::vector<CandidatePtr> candidates, const WhatIf& what_if) {
  Query query = query_among(requirement(), candidates);
  query.strict =
      is_held_strictly(query.name, true, sources_for(m_hosts->front()).is_curated(query.name));
  query.dependencies_may_supply = !m_request.no_dependencies;
  query.digest_prefix = m_request.build;
  candidates = what_if.applied_to(std::move(candidates), query);
  Sources& sources = sources_for(m_hosts->front());
  const bool has_pythons =
      !candidates.empty() && m_request.policy.runtimes &&
      (sources.holder_of(std::string(interpreter_name)) != nullptr || sources.conda() != nullptr);
  Provisions provisions{std::bind_front(&FleetSurvey::runtime_cost, this),
                        has_pythons ? all_series(std::nullopt) : std::vector<NumericVersion>(),
                        std::bind_front(&FleetSurvey::can_provide, this)};
  return {std::move(candidates), std::move(query), m_request.policy, std::move(provisions)};
}

bool FleetSurvey::can_provide(const NumericVersion& python, const Host& host) {
  const auto [found, is_new] =
      m_pythons.try_emplace(fmt::format("{} {}", python.str(), system_of(host)));
  if (is_new) {
    PythonFinder finder(sources_for(host), m_request.policy, {host});
    found->second = finder.in_registries(python) || finder.through_conda(python);
  }
  return found->second;
}

HostChoice FleetSurvey::planned(const Host& host, const WhatIf& what_if) {
  const TempDir unused;
  const Target target(m_session->config(), {unused.path().string()}, Target::Access::look);
  PossibleEnvs possible =
      possible_envs_for(target, false, {.given = {{host.name, host}}}, Purpose::plan);
  possible.may_be_libraries = true;
  Planning planning(*m_session, m_wanted, std::move(possible));
  planning.suggest_nothing();
  Query left_out;
  what_if.applied_to(builds_concerned(), left_out);
  planning.request.excluded = left_out.excluded;
  try {
    const Plan plan = joined(planning.plan(PlanDepth::preview));
    if (plan.selection.ranked.empty()) {
      return {.refusal = "the requirement's marker excludes it"};
    }
    const Judged& chosen = plan.selection.ranked.front();
    m_read[address_of(*chosen.candidate)] = chosen.candidate;
    // A framework such as JAX has its code for the GPU in a dependency.
    const Device device =
        includes(plan.steps, Device::gpu, &Step::device) ? Device::gpu : plan.selection.device;
    return {device, plan.env.hosts.front().python, plan.env.interpreter.has_value(), chosen};
  } catch (const Error& error) {
    throw_if_interrupted();
    if (error.kind() != ErrorKind::no_fit && error.kind() != ErrorKind::failure) {
      throw error.within("for the host " + host.name);
    }
    const auto* refusal = dynamic_cast<const NoFit*>(&error);
    const Selection selection = refusal != nullptr ? refusal->selection() : Selection();
    const Judged* closest =
        selection.ranked.empty() ? closest_among(selection.refused, selection.device) : nullptr;
    if (closest == nullptr ||
        family_key(closest->candidate->build.name) != family_key(requirement().name)) {
      return {.device = selection.device,
              .python = host.python,
              .refusal = error.what() + (closest != nullptr ? ": " + obstacle_of(*closest) : "")};
    }
    return {.device = selection.device, .python = host.python, .closest = *closest};
  }
}

std::vector<HostChoice> FleetSurvey::choices(const WhatIf& what_if) {
  FleetChooser stated = chooser(m_is_stated ? m_candidates : std::vector<CandidatePtr>(), what_if);
  std::map<Digest, HostChoice> of_kinds;
  return mapped(what_if.applied_to(*m_hosts), [&](const Host& host) {
    const auto [kind, is_new] = of_kinds.try_emplace(kind_of_host(host));
    HostChoice& choice = kind->second;
    if (is_new && m_is_stated) {
      choice = stated.choose(host);
    } else if (is_new) {
      m_session->reporter().note(fmt::format("planning {} for {}", requirement().name, host.name));
      choice = planned(host, what_if);
    }
    return choice;
  });
}

std::vector<FleetRow> FleetSurvey::rows(const WhatIf& what_if) {
  std::vector<HostChoice> supposed = choices(what_if);
  std::vector<HostChoice> present = what_if.empty() ? std::vector<HostChoice>() : choices({});
  std::vector<FleetRow> found;
  found.reserve(supposed.size());
  for (std::size_t index = 0; index < supposed.size(); ++index) {
    found.push_back({&(*m_hosts)[index], std::move(supposed[index]),
                     what_if.empty() ? std::nullopt : std::optional(std::move(present[index]))});
  }
  return found;
}

Fewest FleetSurvey::fewest(const WhatIf& what_if) {
  std::vector<CandidatePtr> known = mapped(m_candidates, [&](const CandidatePtr& each) {
    return lookup(m_read, address_of(*each)).value_or(m_session->downloader().recalled(each));
  });
  std::erase_if(known, [&](const CandidatePtr& each) {
    return each->knowledge < Knowledge::catalogue && !m_read.contains(address_of(*each));
  });
  FleetChooser among = chooser(std::move(known), what_if);
  return fewest_builds(among, requirement(), m_request.policy.device, what_if.applied_to(*m_hosts));
}

}  // namespace tfget::inline flow
