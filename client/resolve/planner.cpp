#include "client/resolve/planner.hpp"

#include <algorithm>

#include "client/resolve/resolution.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

/// A Python that is refused without a download does not count.
constexpr int most_costly_tries = 3;
constexpr std::size_t most_outcomes = 4;

}  // namespace

std::vector<Standing> Planner::standings(const Request& request, const TargetEnv& env) {
  CandidateProvider provider(request, env, m_tools);
  std::vector<Requirements> requested = provider.requested();
  std::erase_if(requested, [&](const Requirements& requirements) {
    return request.requirements.size() > 1 && provider.should_wait(requirements);
  });
  // The order in which they were asked for must make no difference.
  std::ranges::sort(requested, {}, [](const Requirements& requirements) {
    return std::pair(family_of(requirements.front()->name) == nullptr, requirements.front()->name);
  });
  provider.list(requested);
  return mapped(requested,
                [&](const Requirements& each) { return standing_of(provider.selection(each)); });
}

std::vector<const TargetEnv*> Planner::best_first(const Request& request,
                                                  const std::vector<TargetEnv>& envs) {
  std::multimap<std::pair<int, std::vector<Standing>>, const TargetEnv*, std::greater<>> scored;
  for (const TargetEnv& env : envs) {
    auto all = envs.size() > 1 ? standings(request, env) : std::vector<Standing>();
    int served = 0;
    for (const Standing& standing : all) {
      served -= standing.fits ? (standing.key.needs_no_compiling ? 0 : 1) : 2;
    }
    scored.emplace(std::pair(served, std::move(all)), &env);
  }
  const auto ordered = std::views::values(scored);
  return {ordered.begin(), ordered.end()};
}

Plan Planner::plan(const Request& request, const std::vector<TargetEnv>& envs, PlanDepth depth) {
  const auto resolve = [&](const Request& wanted, const TargetEnv& env) {
    return Resolution(wanted, env, m_tools).plan(depth);
  };
  if (request.lock_file) {
    return request.lock_file->plan(request, envs, depth, resolve);
  }
  std::optional<NoFit> first;
  // What became of the other Pythons, each outcome with those that had it.
  std::vector<std::pair<std::string, Strings>> others;
  int costly_tries = 0;
  for (const TargetEnv* env : best_first(request, envs)) {
    std::string outcome = "not tried; name one with --python to try it";
    const std::size_t files_read = m_facts.files_read();
    try {
      if (costly_tries < most_costly_tries) {
        return resolve(request, *env);
      }
    } catch (const NoFit& refusal) {
      outcome = refusal.what();
      first = first.value_or(refusal);
    } catch (const Error& error) {
      // That an old sdist does not build for an old Python must not hide why the best was refused.
      if (!first || error.kind() == ErrorKind::interrupted ||
          error.kind() == ErrorKind::integrity) {
        throw;
      }
      outcome = error.what();
      costly_tries = most_costly_tries;
    }
    costly_tries += m_facts.files_read() > files_read ? 1 : 0;
    if (!includes(others, outcome, &std::pair<std::string, Strings>::first)) {
      others.emplace_back(outcome, Strings());
    }
    find_by(others, outcome, &std::pair<std::string, Strings>::first)
        ->second.push_back(
            env->hosts.front().python.value_or(NumericVersion()).major_minor().str());
  }
  const NoFit& refusal = first.value();
  Strings details = refusal.details();
  for (const auto& [outcome, pythons] :
       others | std::views::drop(1) | std::views::take(most_outcomes)) {
    details.push_back(fmt::format("with Python {}: {}", join(pythons, ", "), outcome));
  }
  throw NoFit(Error(refusal.kind(), refusal.what(), refusal.hint(), details), refusal.selection());
}

std::vector<CandidatePtr> Planner::survey(const Request& request,
                                          const std::vector<TargetEnv>& envs) {
  std::vector<CandidatePtr> fitting;
  for (const TargetEnv* env : best_first(request, envs)) {
    CandidateProvider provider(request, *env, m_tools);
    if (const auto requested = provider.requested(); !requested.empty()) {
      std::ranges::transform(provider.selection(requested.front()).ranked,
                             std::back_inserter(fitting), &Judged::candidate);
    }
  }
  return fitting;
}

}  // namespace tfget::inline resolve
