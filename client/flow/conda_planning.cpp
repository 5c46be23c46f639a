#include "client/flow/conda_planning.hpp"

#include <algorithm>

#include "client/interpreter/conda_environment.hpp"
#include "client/interpreter/conda_projects.hpp"
#include "client/resolve/explain.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline flow {
namespace {

/// Each takes seconds, and one that is refused only once it has been read takes a large download.
constexpr int most_conda_solves = 5;

const Candidate* modules_of_framework(const CondaFramework& framework,
                                      const std::vector<CandidatePtr>& parts) {
  const auto found = std::ranges::find_if(
      parts, [&](const CandidatePtr& part) { return framework.has_modules_in(*part); });
  return found != parts.end() ? found->get() : nullptr;
}

std::string variant_of_part(const Candidate& part) {
  return variant_of(split(part.file.filename, '-').back());
}

/// "tensorflow 2.14.0 (cuda118)", for each framework among `parts`.
Strings framework_titles(const std::vector<CandidatePtr>& parts) {
  Strings titles;
  for (const CandidatePtr& part : parts) {
    if (const CondaFramework* framework = framework_in(part->build.name)) {
      titles.push_back(fmt::format("{} {} ({})", framework->project, part->build.version.str(),
                                   variant_of_part(*part)));
    }
  }
  return titles;
}

/// Greater is better: for the GPU, and then newer.
std::vector<std::pair<bool, Version>> merit_of_set(const ManagedPython& set) {
  std::vector<std::pair<bool, Version>> merit;
  for (const CandidatePtr& part : set.parts) {
    if (framework_in(part->build.name) != nullptr) {
      merit.emplace_back(variant_of_part(*part) != "cpu", part->build.version);
    }
  }
  return merit;
}

/// A wheel may hide a project that came with a new environment's Python, but for a framework.
void expect_conda_projects_to_stay(const Plan& plan) {
  for (const Step& step : plan.steps) {
    if (const CandidatePtr& old = step.replaces;
        old && plan.env.conda.brings(*old) &&
        (!plan.env.interpreter || conda_framework(old->build.name) != nullptr)) {
      fail(ErrorKind::no_fit, "the requirements need {} in place of conda's {}",
           step.candidate->build.title(), old->build.title());
    }
  }
}

}  // namespace

std::vector<Requirement> projects_refused(const Selection& refusal) {
  std::map<std::string, std::set<Version>> refused;
  for (const Judged& judged : refusal.refused) {
    refused[judged.candidate->build.name].insert(judged.candidate->build.version.without_local());
  }
  std::vector<Requirement> projects;
  for (const auto& [name, versions] : refused) {
    // The versions come first, since a wheel that a dependent rules out is no wheel to beat.
    projects.push_back({.name = name,
                        .specifiers = Specifiers::parse(fmt::format(
                            ">={},<={}", versions.begin()->str(), versions.rbegin()->str()))});
    projects.push_back({name});
  }
  return projects;
}

CondaPlanning::CondaPlanning(Session& session, Planner& planner, const Request& request,
                             const PossibleEnvs& possible, PlanDepth depth)
    : m_session(&session),
      m_planner(&planner),
      m_request(&request),
      m_possible(&possible),
      m_depth(depth),
      m_search(session, planner, request, possible) {}

bool CondaPlanning::add_needs(const std::vector<Requirement>& projects) {
  const std::size_t before = m_needs.size();
  for (const Requirement& project : projects) {
    if (includes(m_needs, conda_framework(project.name), &FrameworkNeed::framework)) {
      continue;
    }
    if (auto need = need_of(project, *m_request, *m_possible, *m_planner)) {
      m_needs.push_back(std::move(*need));
    }
  }
  return m_needs.size() > before;
}

std::optional<Plan> CondaPlanning::plan_for(const std::vector<Requirement>& projects) {
  if (!add_needs(projects)) {
    return std::nullopt;
  }
  if (m_possible->hosts.empty() && !m_possible->conda_root) {
    mention_new_environment();
    return std::nullopt;
  }
  m_reasons.clear();
  std::optional<Plan> plan;
  if (!m_possible->conda_root) {
    plan = from_sets(m_search.locked_with_frameworks());
    plan = plan ? plan : from_sets(m_search.mirrored_with_frameworks());
  }
  plan = plan ? plan : through_conda();
  if (!plan) {
    // It may have been refused for another framework, which conda has too.
    return plan_for(std::exchange(m_refused, {}));
  }
  plan->notes.push_back(fmt::format("conda's build is taken, since {}",
                                    join(mapped(m_needs, &FrameworkNeed::reason), ", and ")));
  extend(plan->notes,
         filtered(m_reasons, [](const std::string& line) { return !line.starts_with(' '); }));
  return plan;
}

std::optional<Plan> CondaPlanning::plan_locked() {
  return m_possible->hosts.empty() || !m_request->policy.runtimes
             ? std::nullopt
             : from_sets(m_search.locked_with_frameworks());
}

std::optional<Plan> CondaPlanning::from_sets(std::vector<ManagedPython> sets) {
  std::ranges::stable_sort(sets, std::greater(), merit_of_set);
  for (const ManagedPython& set : sets) {
    const auto is_met = [&](const FrameworkNeed& need) {
      const Candidate* part = modules_of_framework(*need.framework, set.parts);
      return part != nullptr && need.is_met_by(part->build.version, variant_of_part(*part));
    };
    const auto& python = m_possible->version;
    if (auto plan = std::ranges::all_of(m_needs, is_met) &&
                            (!python || is_release_of(set.version(), *python))
                        ? try_offer({set.parts})
                        : std::nullopt) {
      return plan;
    }
  }
  return std::nullopt;
}

void CondaPlanning::mention_new_environment() {
  Conda* conda = m_session->sources().conda();
  const FrameworkNeed& need = m_needs.back();
  const std::vector<Host>& hosts = m_possible->machines;
  const auto listed = unless_error([&] {
    return conda != nullptr && !need.wheel
               ? conda->search(need.framework->package, weakest_of(hosts))
               : std::vector<CondaPackage>();
  });
  throw_if_interrupted();
  if (const auto builds =
          builds_for(need, listed.value_or(std::vector<CondaPackage>()), hosts, m_request->policy);
      !builds.empty()) {
    m_reasons.push_back(
        fmt::format("conda has {} {}, which tfget would try for a new environment: name one with "
                    "--env, and leave out --python",
                    need.framework->project, builds.front().version.str()));
  }
}

std::optional<Plan> CondaPlanning::through_conda() {
  const Policy& policy = m_request->policy;
  Sources& sources = m_session->sources();
  // Conda's packages are not signed, and its solver cannot be held to a date.
  if (policy.require_signed || policy.exclude_newer ||
      includes(m_needs, true, &FrameworkNeed::is_index_out_of_reach) ||
      sources.trust().is_pinned(std::string(interpreter_name)) || sources.conda() == nullptr) {
    return std::nullopt;
  }
  Conda& conda = *sources.conda();
  const std::vector<Host>& hosts = m_possible->machines;
  std::vector<std::vector<CondaBuild>> builds;
  for (const FrameworkNeed& need : m_needs) {
    try {
      const auto listed = conda.search(need.framework->package, weakest_of(hosts));
      builds.push_back(builds_for(need, listed, hosts, policy));
    } catch (const Error& error) {
      throw_if_interrupted();
      m_session->reporter().warn(fmt::format("going on without conda's builds: {}", error.what()));
      return std::nullopt;
    }
  }
  for (int solves = 0;
       solves < most_conda_solves && !includes(builds, 0U, &std::vector<CondaBuild>::size);
       ++solves) {
    const auto offer = solve(conda, builds);
    if (auto plan = offer ? try_offer(*offer) : std::nullopt) {
      return plan;
    }
    const auto is_new_need = [&](const Requirement& project) {
      return !includes(m_needs, conda_framework(project.name), &FrameworkNeed::framework) &&
             need_of(project, *m_request, *m_possible, *m_planner);
    };
    if (std::ranges::any_of(m_refused, is_new_need)) {
      break;
    }
    // The framework that was refused gives way, or else the first.
    const FrameworkNeed* refused =
        m_refused.empty()
            ? nullptr
            : find_by(m_needs, conda_framework(m_refused.front().name), &FrameworkNeed::framework);
    const FrameworkNeed& need = refused != nullptr ? *refused : m_needs.front();
    std::vector<CondaBuild>& own = builds.at(static_cast<std::size_t>(&need - m_needs.data()));
    const Candidate* tried = offer ? modules_of_framework(*need.framework, offer->parts) : nullptr;
    std::erase_if(own, [&, variant = own.front().variant](const CondaBuild& build) {
      return build.variant == variant &&
             (tried == nullptr || build.version >= tried->build.version);
    });
  }
  return std::nullopt;
}

std::optional<CondaPlanning::Offer> CondaPlanning::solve(
    Conda& conda, const std::vector<std::vector<CondaBuild>>& builds) {
  m_refused.clear();
  Strings specs;
  for (std::size_t i = 0; i < builds.size(); ++i) {
    const CondaFramework& framework = *m_needs[i].framework;
    specs.push_back(spec_for(framework, builds[i]));
    extend(specs, filtered(framework.companions, [&](const std::string& name) {
             return includes(m_request->requirements, name, &Requirement::name);
           }));
  }
  const auto& root = m_possible->conda_root;
  if (root || m_possible->version) {
    specs.push_back(root ? conda_python_in(*root).value().spec
                         : "python=" + m_possible->version->str());
  }
  const Host host = weakest_of(m_possible->machines);
  try {
    const CondaChange change =
        root ? conda.solve_in(*root, specs, host) : CondaChange{conda.solve(specs, host)};
    Offer offer{parts_from(change.added)};
    for (const auto& [name, stem] : change.removed) {
      if (!includes(change.added, name, &CondaPackage::name)) {
        fail(ErrorKind::no_fit, "to add {}, {} would remove {}", m_needs.front().framework->package,
             conda.name(), stem);
      }
      offer.replaced.push_back(stem);
    }
    if (!holds_framework(offer.parts)) {
      fail(ErrorKind::no_fit, "{} says that it has installed {} here already", conda.name(),
           m_needs.front().framework->package);
    }
    return offer;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit) {
      throw;
    }
    m_reasons.emplace_back(error.what());
    extend(m_reasons, mapped(error.details(), [](const std::string& line) { return "  " + line; }));
    return std::nullopt;
  }
}

std::optional<Plan> CondaPlanning::try_offer(const Offer& offer) {
  try {
    return plan_with(offer);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit) {
      throw;
    }
    const auto* no_fit = dynamic_cast<const NoFit*>(&error);
    m_refused =
        no_fit != nullptr ? projects_refused(no_fit->selection()) : std::vector<Requirement>();
    m_reasons.push_back(fmt::format("conda's {} will not do: {}",
                                    join(framework_titles(offer.parts), " with "), error.what()));
    return std::nullopt;
  }
}

/// From the cheapest test to the dearest, since a set can be gigabytes.
Plan CondaPlanning::plan_with(Offer offer) {
  if (m_depth == PlanDepth::preview) {
    return plan_on(env_with(offer, false), m_depth);
  }
  try {
    plan_on(env_with(offer, false), PlanDepth::preview);
  } catch (const NoFit&) {
    throw;
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise it takes that Python, or the packages, to tell.
  }
  m_session->reporter().note(fmt::format(
      "getting {} from conda ({}, {})", join(framework_titles(offer.parts), " and "),
      count_of(offer.parts.size(), "package"), human_size(ManagedPython{offer.parts}.size())));
  expect_frameworks_to_fit(offer.parts);
  offer.parts = m_session->downloader().acquire(offer.parts);
  return plan_on(env_with(offer, true), m_depth);
}

void CondaPlanning::expect_frameworks_to_fit(std::vector<CandidatePtr>& parts) {
  const auto is_own = [](const CandidatePtr& part) {
    return std::ranges::any_of(conda_frameworks(),
                               [&](const CondaFramework& row) { return row.is_in(*part); });
  };
  const std::vector<CandidatePtr> own = m_session->downloader().acquire(filtered(parts, is_own));
  std::erase_if(parts, is_own);
  extend(parts, own);
  const NumericVersion python = python_of(parts);
  std::set<Cause> ignored = m_request->policy.ignored;
  ignored.insert({Cause::library, Cause::library_version, Cause::glibcxx, Cause::python});
  for (const CandidatePtr& project :
       inspected_projects(own, site_of(python), m_session->config().cache())) {
    const Device device = project->build.uses_cuda() && m_request->policy.device != Device::cpu &&
                                  !m_request->lock_file
                              ? Device::gpu
                              : Device::cpu;
    const Judged judged{project, judge_all(project->build, m_possible->machines, device, ignored),
                        m_request->excluded.against(*project)};
    if (!judged.would_do()) {
      throw NoFit(Error(ErrorKind::no_fit, join(reasons_against(judged), "; ")),
                  {.device = device, .refused = {judged}});
    }
  }
}

NumericVersion CondaPlanning::python_of(const std::vector<CandidatePtr>& parts) const {
  const auto& root = m_possible->conda_root;
  return root ? conda_python_in(*root).value().version : ManagedPython::of(parts).version();
}

TargetEnv CondaPlanning::env_with(const Offer& offer, bool is_acquired) {
  const auto& root = m_possible->conda_root;
  TargetEnv env = root          ? m_possible->on_system.front()
                  : is_acquired ? m_search.running(ManagedPython::of(offer.parts))
                                : m_search.described_with(ManagedPython::of(offer.parts));
  if (root) {
    env.conda = {.added = offer.parts, .replaced = offer.replaced};
  }
  if (!is_acquired) {
    add_conda_projects(env, expected_projects(offer.parts), {});
    return env;
  }
  std::set<std::string> libraries = libraries_in(offer.parts);
  if (root) {
    libraries.merge(to_set(names_in(*root / "lib")));
  }
  add_conda_projects(
      env,
      inspected_projects(offer.parts, site_of(python_of(offer.parts)), m_session->config().cache()),
      libraries);
  return env;
}

Plan CondaPlanning::plan_on(TargetEnv env, PlanDepth depth) {
  Request request = *m_request;
  std::vector envs{std::move(env)};
  if (m_possible->adjust) {
    m_possible->adjust(request, envs);
  }
  Plan plan = m_planner->plan(request, envs, depth);
  expect_conda_projects_to_stay(plan);
  if (const Step* asked = find_by(plan.steps, true, &Step::requested);
      asked != nullptr && request.requirements.size() == 1 && asked->is_kept()) {
    plan.selection = {asked->device, {{asked->candidate, asked->judgement}}};
  }
  return plan;
}

}  // namespace tfget::inline flow
