#include "client/flow/planning.hpp"

#include <algorithm>

#include "client/flow/conda_planning.hpp"
#include "client/flow/conflict_advice.hpp"
#include "client/flow/python_search.hpp"
#include "client/flow/suggest.hpp"
#include "client/install/environment_writer.hpp"
#include "client/interpreter/series.hpp"
#include "client/prefix/prefix_writer.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline flow {
namespace {

constexpr int most_managed_pythons = 3;

/// Those that were asked for, apart from any that the environment may simply keep.
std::vector<Requirement> projects_to_choose(const Request& request, const PossibleEnvs& possible) {
  const auto is_open = [&](const Requirement& requirement) {
    return conda_framework(requirement.name) != nullptr &&
           requirement.applies(possible.markers()) &&
           (!possible.hosts.empty() ||
            (possible.conda_root &&
             !possible.on_system.front().installed.contains(family_key(requirement.name))));
  };
  return filtered(request.requirements, is_open);
}

}  // namespace

Planning::Planning(Session& session, const UserRequirements& wanted, PossibleEnvs possible)
    : m_options(&wanted.options),
      m_possible(std::move(possible)),
      m_session(&session.for_host(m_possible.machines.front(), m_possible.markers())),
      m_planner(m_session->sources(), m_session->downloader()) {
  const auto& envs = m_possible.on_system;
  request = wanted.request(*m_session, m_possible.markers(),
                           {envs.empty() ? nullptr : envs.front().builder()});
  m_possible = with_pythons_that_start(std::move(m_possible), request.policy);
  m_possible = with_allowed_pythons(std::move(m_possible), request);
}

bool Planning::is_for_libraries() {
  if (!m_libraries &&
      (m_possible.prefix != nullptr ||
       (m_possible.may_be_libraries && asks_for_libraries(request, m_session->sources())))) {
    m_libraries.emplace(m_possible.machines, m_possible.is_local, m_possible.prefix,
                        m_options->layout, m_options->symbols, m_planner);
  }
  return m_libraries.has_value();
}

void Planning::expect_fitting_options() {
  if ((!m_options->symbols.empty() || !m_options->layout.empty()) && !is_for_libraries()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is for C libraries",
                            m_options->layout.empty() ? "--require-symbol" : "--layout"),
                "name a library such as libtensorflow, and install it with --prefix DIR");
  }
}

std::optional<Plan> Planning::try_on(Request wanted, std::vector<TargetEnv> envs, PlanDepth depth) {
  if (m_possible.adjust) {
    m_possible.adjust(wanted, envs);
  }
  try {
    Plan plan = m_planner.plan(wanted, envs, depth);
    m_settled = std::move(envs);
    return plan;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit) {
      throw;
    }
    const auto* no_fit = dynamic_cast<const NoFit*>(&error);
    m_refusal = {error, no_fit != nullptr ? std::optional(no_fit->selection()) : std::nullopt,
                 std::move(envs)};
    return std::nullopt;
  }
}

/// A preview fetches a Python only if it cannot do without, as for a source archive to compile.
std::optional<Plan> Planning::try_managed(const Request& wanted,
                                          const std::vector<NumericVersion>& series, int most,
                                          PythonSearch& search, PlanDepth depth) {
  for (const NumericVersion& version : series) {
    const auto managed = most > 0 && allows_series(wanted.requires_python, version)
                             ? search.find(version)
                             : std::nullopt;
    if (!managed) {
      continue;
    }
    --most;
    const std::optional<Refusal> earlier = std::exchange(m_refusal, std::nullopt);
    std::optional<Plan> plan;
    if (depth == PlanDepth::preview && !search.needs_it_to_plan()) {
      plan = try_on(wanted, {search.described_with(*managed)}, depth);
    }
    if (!plan && !(m_refusal && m_refusal->rejected)) {
      m_refusal.reset();
      plan = try_on(wanted, {search.running(*managed)}, depth);
    }
    if (plan) {
      return plan;
    }
    // The best provided Python's refusal tells the most.
    m_refusal = earlier && earlier->envs.front().interpreter ? earlier : m_refusal;
  }
  return std::nullopt;
}

/// The search for a Python looks only at what was asked for, and a dependency may rule it out.
bool Planning::is_surely_refused(const Request& wanted, const TargetEnv& env) {
  try {
    m_planner.plan(wanted, {env}, PlanDepth::preview);
  } catch (const NoFit& refusal) {
    return std::ranges::all_of(refusal.selection().refused, &Judged::is_foreign);
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise it would take that Python to tell.
  }
  return false;
}

std::optional<Plan> Planning::plan_with_any_python(const Request& wanted, PlanDepth depth) {
  const PossibleEnvs& possible = m_possible;
  if (possible.lack && possible.hosts.empty()) {
    throw Error(*possible.lack);
  }
  m_refusal.reset();
  const bool has_python = !possible.lack && !possible.is_assumed;
  std::optional<Plan> plan = has_python ? try_on(wanted, possible.on_system, depth) : std::nullopt;
  if (plan) {
    return plan;
  }
  if (possible.hosts.empty() || (m_refusal && !m_refusal->rejected && !wanted.lock_file)) {
    return std::nullopt;
  }

  PythonSearch search(*m_session, m_planner, wanted, possible);
  std::vector<NumericVersion> serving =
      search.serving(m_refusal ? m_refusal->rejected : std::nullopt);
  // With no Python at hand, it takes one to learn why nothing fits.
  plan = serving.empty() && possible.lack
             ? try_managed(wanted, all_series(possible.version), 1, search, depth)
             : try_managed(wanted, serving, most_managed_pythons, search, depth);
  const bool was_managed = m_refusal && m_refusal->envs.front().interpreter;
  if (!plan && !was_managed && possible.is_assumed) {
    plan = try_on(wanted, possible.on_system, depth);
  }
  if (plan) {
    return plan;
  }
  if (!was_managed && !possible.lack && !wanted.lock_file && !serving.empty() &&
      is_surely_refused(wanted, assumed_env(possible.hosts, serving.front()))) {
    serving.clear();
  }
  if (!was_managed && (possible.lack || !serving.empty())) {
    Refusal& refusal =
        possible.lack ? m_refusal.emplace(Refusal{*possible.lack}) : m_refusal.value();
    Strings details = refusal.error.details();
    extend(details, search.reasons(serving));
    refusal.error = Error(refusal.error.kind(), refusal.error.what(), search.hint(), details);
  }
  return std::nullopt;
}

Plan Planning::plan_from_any_source(const Request& wanted, PlanDepth depth) {
  CondaPlanning conda(*m_session, m_planner, wanted, m_possible, depth);
  std::optional<Plan> plan = conda.plan_for(projects_to_choose(wanted, m_possible));
  if (plan) {
    return std::move(*plan);
  }
  plan = plan_with_any_python(wanted, depth);
  std::optional<Plan> better;
  if (wanted.lock_file) {
    better = plan ? std::nullopt : conda.plan_locked();
  } else if (plan) {
    // A framework may have come as a dependency, or be older than it first seemed.
    better = conda.plan_for(
        mapped(filtered(plan->steps, std::not_fn(&Step::is_kept)),
               [](const Step& step) { return Requirement{step.candidate->build.name}; }));
  } else {
    better = conda.plan_for(projects_refused(m_refusal.value().rejected.value_or(Selection())));
  }
  if (better) {
    m_settled.clear();
    return std::move(*better);
  }
  if (plan) {
    return std::move(*plan);
  }
  Error& error = m_refusal.value().error;
  if (!conda.reasons().empty()) {
    Strings details = error.details();
    extend(details, conda.reasons());
    error = Error(error.kind(), error.what(), error.hint(), details);
  }
  refuse(wanted);
}

void Planning::refuse(const Request& wanted) {
  const auto& [error, rejected, envs] = m_refusal.value();
  if (!rejected) {
    throw Error(error);
  }
  const auto& refused = rejected->refused;
  if (!refused.empty() && std::ranges::all_of(refused, [](const Judged& judged) {
        return judged.candidate->build.kind == ArtifactKind::library;
      })) {
    throw NoFit(
        Error(ErrorKind::no_fit,
              refused.front().candidate->build.name + " is a C library, not a Python package",
              "install it with --prefix DIR"),
        *rejected);
  }
  throw std::exchange(m_has_planned, true)
      ? NoFit(error, *rejected)
      : with_suggestions({error, *rejected}, m_session->config(), m_planner, *m_options, wanted,
                         envs);
}

Plans Planning::plan(const Request& wanted, PlanDepth depth) {
  Plans plans;
  if (!is_for_libraries()) {
    plans.push_back(m_settled.empty() ? plan_from_any_source(wanted, depth)
                                      : m_planner.plan(wanted, m_settled, depth));
  } else {
    try {
      plans = m_libraries.value().plan(wanted, depth);
    } catch (const NoFit& refusal) {
      throw std::exchange(m_has_planned, true)
          ? refusal
          : with_suggestions(refusal, m_session->config(), m_planner, *m_options,
                             m_libraries->cautious(wanted),
                             {m_libraries->env(wanted.requirements.front().name)});
    }
  }
  m_has_planned = true;
  return plans;
}

Plan Planning::choose() {
  request.upgrade = request.reinstall = true;
  Plan chosen;
  try {
    chosen = joined(plan(PlanDepth::preview));
  } catch (const Error& error) {
    const bool may_be_of_dependency = error.kind() == ErrorKind::no_fit ||
                                      error.kind() == ErrorKind::unreachable ||
                                      error.kind() == ErrorKind::failure;
    if (std::exchange(request.no_dependencies, true) || !may_be_of_dependency) {
      throw;
    }
    const std::exception_ptr first = std::current_exception();
    try {
      chosen = joined(plan(PlanDepth::preview));
    } catch (const Error&) {
      throw_if_interrupted();
      std::rethrow_exception(first);
    }
    m_session->reporter().warn(
        fmt::format("an install would be refused for its dependencies: {}", error.what()));
  }
  if (chosen.selection.ranked.empty()) {
    fail(ErrorKind::usage, "the requirement's marker excludes this host");
  }
  return chosen;
}

InstallResult Planning::install(const Target& target, const InstallOptions& options,
                                Overwrite overwrite) {
  const Host& local = m_session->config().local_host();
  Reporter& reporter = m_session->reporter();
  std::unique_ptr<TargetWriter> writer;
  if (is_for_libraries()) {
    writer = std::make_unique<PrefixWriter>(*target.prefix(), m_libraries.value().place(),
                                            overwrite, local, options, reporter);
  } else {
    writer = std::make_unique<EnvironmentWriter>(
        target.root(), target.exists() ? target.environment()->last_written() : 0, local, options,
        m_session->downloader(), reporter);
  }
  try {
    return Installer(*writer, *target.lock(), options, m_session->sources(), reporter)
        .install(request, [&](const Request& wanted) { return plan(wanted, PlanDepth::full); });
  } catch (const PlanConflict& conflict) {
    throw with_ways_out(conflict, m_session->config(), m_options->specs, target.root());
  }
}

}  // namespace tfget::inline flow
