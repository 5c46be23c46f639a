#pragma once

#include <vector>

#include "client/resolve/provider.hpp"

namespace tfget::inline resolve {

/// Plans one request, as often as it takes, and keeps what it learns on the way.
///
/// Markers and tags make every dependency a function of the Python, so the Python is the first
/// decision: each is a Resolution of its own, and all share their Facts.
class Planner {
 public:
  Planner(Sources& sources, Downloader& downloader) : m_tools{&sources, &downloader, &m_facts} {}

  const PlanningTools& tools() const { return m_tools; }

  /// Uses the environment that gets the best builds; on a tie, the earlier. Throws NoFit.
  Plan plan(const Request& request, const std::vector<TargetEnv>& envs, PlanDepth depth);

  /// How well each requested project would be served, by what is known without a download.
  std::vector<Standing> standings(const Request& request, const TargetEnv& env);

  /// The builds that would do for the first requirement, on any environment, best first. Nothing is
  /// downloaded, so some may be unread.
  std::vector<CandidatePtr> survey(const Request& request, const std::vector<TargetEnv>& envs);

 private:
  std::vector<const TargetEnv*> best_first(const Request& request,
                                           const std::vector<TargetEnv>& envs);

  Facts m_facts;
  PlanningTools m_tools;
};

}  // namespace tfget::inline resolve
