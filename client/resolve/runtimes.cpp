#include "client/resolve/runtimes.hpp"

#include <algorithm>

#include "client/resolve/explain.hpp"
#include "client/runtime/wheel_runtime.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline resolve {
namespace {

constexpr std::string_view keep_apart = "put them in separate environments";
/// Each costs the download of a wheel.
constexpr std::size_t most_misjudged = 4;

/// Whether a wheel has been read, and is not what the runtime of `build` took it for.
bool disappoints(const Candidate& wheel, const RuntimePlan& plan, const Build& build,
                 const Provides& provides, const std::vector<Host>& hosts) {
  const auto expected = plan.expected.find(wheel.build.name);
  if (expected == plan.expected.end() || wheel.knowledge != Knowledge::read) {
    return false;
  }
  return std::ranges::any_of(expected->second, [&](const std::string& library) {
    return (!provides.has(library, build) && !may_serve(wheel, library, build, hosts)) ||
           !may_have_code(wheel, build, hosts);
  });
}

}  // namespace

Runtimes::Runtimes(const Request& request, const TargetEnv& env, Sources& sources, Facts& facts)
    : m_request(&request),
      m_env(&env),
      m_sources(&sources),
      m_facts(&facts),
      m_available(env.provides) {
  for (const CandidatePtr& named : request.runtimes) {
    const Judgement judgement = judge_all(named->build, env.hosts, Device::cpu,
                                          {lenient_causes.begin(), lenient_causes.end()});
    if (named->build.kind == ArtifactKind::runtime && judgement.verdict() == Verdict::fails) {
      throw Error(ErrorKind::no_fit,
                  fmt::format("{} will not load on this host", named->file.filename), "",
                  reasons_against({named, judgement}));
    }
    m_available.add(named->build);
  }
  m_available.drop_useless(env.hosts);
}

RuntimePlan Runtimes::find(const Judged& judged, const std::set<std::string>& extras,
                           const Provides& provides) {
  const Build build = with_provided(judged.candidate->build, provides, extras);
  RuntimePlan plan =
      find_runtime(build, judged.runtime,
                   {m_request, m_env, &provides, m_sources,
                    [&](const CandidatePtr& file) { return m_facts->of(file, ""); }});
  m_costs[runtime_key(build, judged.runtime)] = plan.cost;
  return plan;
}

Selection Runtimes::select(const std::vector<CandidatePtr>& candidates, Query query,
                           const Policy& policy, const Provides& provides) {
  for (;;) {
    query.runtimes = m_costs;
    Selection selection = tfget::select(candidates, query, policy, m_env->hosts, provides);
    const Judged* best = selection.ranked.empty() ? nullptr : &selection.ranked.front();
    if (best == nullptr || best->runtime.empty() ||
        m_costs.contains(runtime_key(best->candidate->build, best->runtime))) {
      return selection;
    }
    find(*best, query.extras, provides);
  }
}

bool Runtimes::attach(const Selection& selection, const std::set<std::string>& extras,
                      const Provides& provides) {
  if (selection.ranked.empty()) {
    return false;
  }
  const Judged& judged = selection.ranked.front();
  const Candidate& candidate = *judged.candidate;
  const bool may_want_more = m_request->policy.runtimes && selection.device == Device::gpu &&
                             candidate.origin != Origin::installed && of(candidate) == nullptr;
  if (judged.runtime.empty() && !may_want_more) {
    return false;
  }
  RuntimePlan plan = find(judged, extras, provides);
  if (judged.runtime.empty() && plan.empty()) {
    return false;
  }
  if (plan.cost.refusal.empty()) {
    m_attached[candidate.id()] = std::move(plan);
  }
  return true;
}

bool Runtimes::forget_misjudged(const std::vector<Choice>& choices, const Provides& provides) {
  for (const Choice& user : choices) {
    const RuntimePlan* plan = of(*user.candidate);
    if (plan == nullptr || m_misjudged.size() >= most_misjudged) {
      continue;
    }
    for (const Choice& wheel : choices) {
      if (disappoints(*wheel.candidate, *plan, user.candidate->build, provides, m_env->hosts) &&
          m_misjudged.insert(wheel.candidate->id()).second) {
        m_attached.erase(user.candidate->id());
        m_costs.clear();
        return true;
      }
    }
  }
  return false;
}

const RuntimePlan* Runtimes::of(const Candidate& candidate) const {
  const auto found = m_attached.find(candidate.id());
  return found != m_attached.end() ? &found->second : nullptr;
}

Requirements Runtimes::requirements_of(const Candidate& candidate) const {
  const Build& build = candidate.build;
  Requirements requirements;
  if (const RuntimePlan* plan = of(candidate)) {
    for (const Requirement& wheel : plan->wheels) {
      requirements.push_back(shared({wheel, build.title(), false, "", true}));
    }
    for (const Requirement& limit : plan->limits) {
      requirements.push_back(shared(
          {limit, build.title(), true, "other releases do not suit this GPU or its driver", true}));
    }
  }
  for (const LibraryNeed& need : build.libraries) {
    if (need.extra.empty() || need.provider.empty() ||
        LibraryName::parse(need.name).stem != "cudnn") {
      continue;
    }
    if (const auto before = versions_for(build, need.name, m_env->hosts).before;
        before && before != versions_for(build, need.name, {}).before) {
      requirements.push_back(
          shared({Requirement::parse(need.provider + "<" + before->str()), build.title(), true,
                  "later cuDNN has dropped this GPU", true}));
    }
  }
  return requirements;
}

bool Runtimes::is_part(const Build& build) const {
  const auto is_it = [&](const CandidatePtr& named) { return named->build.name == build.name; };
  return std::ranges::any_of(m_request->runtimes, is_it) ||
         std::ranges::any_of(m_attached, [&](const auto& attached) {
           const auto& expected = attached.second.expected;
           return expected.contains(build.name) ||
                  (!expected.empty() && is_runtime_package(build.name));
         });
}

CandidatePtr Runtimes::installed_as(const Candidate& runtime) const {
  return lookup(m_env->installed, family_key(runtime.build.name)).value_or(nullptr);
}

bool Runtimes::named_one_serves(const Build& build) const {
  return std::ranges::any_of(m_request->runtimes, [&](const CandidatePtr& named) {
    const CandidatePtr installed = installed_as(*named);
    return !(installed && installed->file.sha256 == named->file.sha256) &&
           std::ranges::any_of(build.libraries, [&](const LibraryNeed& need) {
             return need.use != LibraryUse::dependency && named->build.provides.contains(need.name);
           });
  });
}

std::vector<Step> Runtimes::steps_for(const std::vector<Choice>& choices) const {
  std::vector<Step> steps;
  const auto add = [&](const CandidatePtr& runtime, Strings needed_by) {
    const auto same = std::ranges::find(
        steps, runtime->build.name, [](const Step& step) { return step.candidate->build.name; });
    if (same == steps.end()) {
      const CandidatePtr installed = installed_as(*runtime);
      const bool is_there =
          installed && installed->file.sha256 == runtime->file.sha256 && !m_request->reinstall;
      steps.push_back({.candidate = is_there ? installed : m_facts->of(runtime, ""),
                       .needed_by = std::move(needed_by),
                       .replaces = is_there ? nullptr : installed,
                       .is_runtime = true});
    } else if (same->candidate->file.sha256 != runtime->file.sha256) {
      throw Error(
          ErrorKind::no_fit,
          fmt::format("{} and {} are both needed, and an environment can have only one of them",
                      same->candidate->file.filename, runtime->file.filename),
          std::string(keep_apart));
    }
  };
  for (const CandidatePtr& named : m_request->runtimes) {
    if (named->build.kind == ArtifactKind::runtime) {
      add(named, {});
    }
  }
  for (const Choice& choice : choices) {
    if (const RuntimePlan* plan = of(*choice.candidate)) {
      for (const CandidatePtr& archive : plan->archives) {
        add(archive, {choice.candidate->build.title()});
      }
    }
  }
  return steps;
}

Provides Runtimes::provides_with(const std::vector<Choice>& choices) const {
  Provides provides = m_available;
  for (const Choice& choice : choices) {
    if (choice.candidate->origin == Origin::installed) {
      continue;
    }
    Build build = choice.candidate->build;
    for (const auto& [user, plan] : m_attached) {
      if (const auto expected = plan.expected.find(build.name);
          expected != plan.expected.end() && choice.candidate->knowledge != Knowledge::read) {
        build.provides.insert(expected->second.begin(), expected->second.end());
      }
    }
    provides.add(build);
  }
  for (const Step& step : steps_for(choices)) {
    provides.add(step.candidate->build);
  }
  provides.drop_useless(m_env->hosts);
  return provides;
}

std::string two_cudas_note(const Plan& plan) {
  for (const Step& step : plan.steps) {
    const std::string& name = step.candidate->build.name;
    const auto& projects = plan.env.provides.projects;
    const auto other = step.is_kept()
                           ? projects.end()
                           : std::ranges::find_if(projects, [&](const std::string& project) {
                               return are_for_two_cudas(name, project);
                             });
    if (other != projects.end()) {
      return fmt::format(
          "{} and {} are kept apart, so that each package loads the libraries of its own CUDA; in "
          "a process that imports both, the first import decides which is loaded",
          std::min(name, *other), std::max(name, *other));
    }
  }
  return {};
}

void Runtimes::protect_reverse_dependencies(const Plan& plan) const {
  const auto replacing = std::ranges::find_if(plan.steps, [](const Step& step) {
    return step.replaces && step.candidate->build.kind == ArtifactKind::runtime;
  });
  if (replacing == plan.steps.end()) {
    return;
  }
  for (const auto& [key, installed] : m_env->installed) {
    const Build& build = installed->build;
    if (is_carrier(build) || includes(plan.steps, installed, &Step::replaces)) {
      continue;
    }
    if (runtime_needs(with_supplied(build, plan.env.provides, {})).size() >
        runtime_needs(with_supplied(build, m_env->provides, {})).size()) {
      throw Error(
          ErrorKind::no_fit,
          fmt::format("{} would replace {}, which {} needs", replacing->candidate->build.title(),
                      replacing->replaces->build.title(), build.title()),
          fmt::format("{}, or uninstall {} first", keep_apart, build.name));
    }
  }
}

}  // namespace tfget::inline resolve
