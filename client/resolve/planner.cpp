#include "client/resolve/planner.hpp"

#include <algorithm>

#include "client/resolve/resolution.hpp"
#include "registry/choose/family.hpp"

namespace tfget::inline resolve {
namespace {

/// A Python that is refused without a download does not count.
constexpr int most_costly_tries = 3;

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
  std::vector<Standing> found;
  std::ranges::transform(requested, std::back_inserter(found), [&](const Requirements& each) {
    return standing_of(provider.selection(each));
  });
  return found;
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
  std::exception_ptr first_refusal;
  int costly_tries = 0;
  for (const TargetEnv* env : best_first(request, envs)) {
    const std::size_t files_read = m_facts.files_read();
    try {
      return resolve(request, *env);
    } catch (const NoFit&) {
      first_refusal = first_refusal ? first_refusal : std::current_exception();
    } catch (const Error& error) {
      // That an old sdist does not build for an old Python must not hide why the best was refused.
      if (!first_refusal || error.kind() == ErrorKind::interrupted ||
          error.kind() == ErrorKind::integrity) {
        throw;
      }
      break;
    }
    if (m_facts.files_read() > files_read && ++costly_tries == most_costly_tries) {
      break;
    }
  }
  std::rethrow_exception(first_refusal);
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
