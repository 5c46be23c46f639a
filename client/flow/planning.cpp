#include "client/flow/planning.hpp"

#include <algorithm>

#include "client/flow/conflict_advice.hpp"
#include "client/flow/python_search.hpp"
#include "client/flow/suggest.hpp"
#include "client/install/environment_writer.hpp"
#include "client/interpreter/series.hpp"
#include "client/prefix/prefix_writer.hpp"
#include "schema/base/system.hpp"

namespace tfget {
namespace {

constexpr int most_pythons_provided = 3;

}  // namespace

Planning::Planning(Session& session, const UserRequirements& wanted, Places places)
    : m_options(&wanted.options),
      m_places(std::move(places)),
      m_session(&session.for_host(m_places.machines.front(), m_places.markers())),
      m_planner(m_session->sources(), m_session->acquirer()) {
  request = wanted.request(*m_session, m_places.markers());
  m_places = with_pythons_that_start(std::move(m_places), request.policy);
}

bool Planning::is_for_libraries() {
  if (!m_libraries &&
      (m_places.prefix != nullptr ||
       (m_places.may_be_libraries && asks_for_libraries(request, m_session->sources())))) {
    m_libraries.emplace(m_places.machines, m_places.is_local, m_places.prefix, m_options->layout,
                        m_options->symbols, m_planner);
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

std::optional<Plan> Planning::try_on(Request wanted, std::vector<Destination> destinations,
                                     PlanDepth depth) {
  if (m_places.adjust) {
    m_places.adjust(wanted, destinations);
  }
  try {
    Plan plan = m_planner.plan(wanted, destinations, depth);
    m_settled = std::move(destinations);
    return plan;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit) {
      throw;
    }
    const auto* no_fit = dynamic_cast<const NoFit*>(&error);
    m_refusal = {error, no_fit != nullptr ? std::optional(no_fit->selection()) : std::nullopt,
                 std::move(destinations)};
    return std::nullopt;
  }
}

/// A preview fetches a Python only if it cannot do without, as for a source archive to compile.
std::optional<Plan> Planning::try_provided(const Request& wanted, const std::vector<Dotted>& series,
                                           int most, PythonSearch& search, PlanDepth depth) {
  for (const Dotted& version : series) {
    const auto provided = most > 0 ? search.find(version) : std::nullopt;
    if (!provided) {
      continue;
    }
    --most;
    const std::optional<Refusal> earlier = std::exchange(m_refusal, std::nullopt);
    std::optional<Plan> plan;
    if (depth == PlanDepth::preview && !search.needs_it_to_plan()) {
      plan = try_on(wanted, {search.described_with(*provided)}, depth);
    }
    if (!plan && !(m_refusal && m_refusal->losers)) {
      m_refusal.reset();
      plan = try_on(wanted, {search.running(*provided)}, depth);
    }
    if (plan) {
      return plan;
    }
    // The best provided Python's refusal tells the most.
    m_refusal = earlier && earlier->destinations.front().interpreter ? earlier : m_refusal;
  }
  return std::nullopt;
}

Plan Planning::plan_with_any_python(const Request& wanted, PlanDepth depth) {
  const Places& places = m_places;
  if (places.lack && places.hosts.empty()) {
    throw Error(*places.lack);
  }
  m_refusal.reset();
  const bool has_python = !places.lack && !places.is_supposed;
  std::optional<Plan> plan = has_python ? try_on(wanted, places.at_hand, depth) : std::nullopt;
  if (plan) {
    return std::move(*plan);
  }
  if (places.hosts.empty() || (m_refusal && !m_refusal->losers && !wanted.preset)) {
    refuse(wanted);
  }

  PythonSearch search(*m_session, m_planner, wanted, places);
  const std::vector<Dotted> serving = search.serving(m_refusal ? m_refusal->losers : std::nullopt);
  // With no Python at hand, it takes one to learn why nothing fits.
  plan = serving.empty() && places.lack
             ? try_provided(wanted, all_series(places.version), 1, search, depth)
             : try_provided(wanted, serving, most_pythons_provided, search, depth);
  const bool was_provided = m_refusal && m_refusal->destinations.front().interpreter;
  if (!plan && !was_provided && places.is_supposed) {
    plan = try_on(wanted, places.at_hand, depth);
  }
  if (plan) {
    return std::move(*plan);
  }
  if (!was_provided && (places.lack || !serving.empty())) {
    Refusal& refusal = places.lack ? m_refusal.emplace(Refusal{*places.lack}) : m_refusal.value();
    Strings details = refusal.error.details();
    std::ranges::move(search.reasons(serving), std::back_inserter(details));
    refusal.error = Error(refusal.error.kind(), refusal.error.what(), search.hint(), details);
  }
  refuse(wanted);
}

void Planning::refuse(const Request& wanted) {
  const auto& [error, losers, destinations] = m_refusal.value();
  if (!losers) {
    throw Error(error);
  }
  const auto& refused = losers->refused;
  if (!refused.empty() && std::ranges::all_of(refused, [](const Judged& judged) {
        return judged.candidate->build.kind == ArtifactKind::library;
      })) {
    throw NoFit(
        Error(ErrorKind::no_fit,
              refused.front().candidate->build.name + " is a C library, not a Python package",
              "install it with --prefix DIR"),
        *losers);
  }
  throw std::exchange(m_has_planned, true)
      ? NoFit(error, *losers)
      : with_suggestions({error, *losers}, m_session->config(), m_planner, *m_options, wanted,
                         destinations);
}

Plans Planning::plan(const Request& wanted, PlanDepth depth) {
  Plans plans;
  if (!is_for_libraries()) {
    plans.push_back(m_settled.empty() ? plan_with_any_python(wanted, depth)
                                      : m_planner.plan(wanted, m_settled, depth));
  } else {
    try {
      plans = m_libraries.value().plan(wanted, depth);
    } catch (const NoFit& refusal) {
      throw std::exchange(m_has_planned, true)
          ? refusal
          : with_suggestions(refusal, m_session->config(), m_planner, *m_options,
                             m_libraries->cautious(wanted),
                             {m_libraries->destination(wanted.requirements.front().name)});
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
        m_session->acquirer(), reporter);
  }
  try {
    return Installer(*writer, *target.lock(), options, m_session->sources(), reporter)
        .install(request, [&](const Request& wanted) { return plan(wanted, PlanDepth::full); });
  } catch (const PlanConflict& conflict) {
    throw with_ways_out(conflict, m_session->config(), m_options->specs, target.root());
  }
}

}  // namespace tfget
