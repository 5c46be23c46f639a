#pragma once

#include <vector>

#include "client/fetch/acquire.hpp"
#include "client/plan/plan.hpp"
#include "client/sources/sources.hpp"

namespace tfget {

/// Turns a request into a plan. A plain index states no needs, so it plans on what is known, reads
/// what it chose, and plans again until nothing changes.
class Planner {
 public:
  using Depth = PlanDepth;

  Planner(Sources& sources, Acquirer& acquirer) : m_sources(&sources), m_acquirer(&acquirer) {}

  /// Uses the destination that gets the best builds; on a tie, the earlier. Throws NoFit.
  Plan plan(const Request& request, const std::vector<Destination>& destinations, Depth depth);

  /// The choice for the first requirement alone. Throws NoFit.
  Selection choose(const Request& request, const std::vector<Destination>& destinations);

  /// The builds that would do for the first requirement, on any destination, best first. Nothing is
  /// downloaded, so some may be unread.
  std::vector<CandidatePtr> survey(const Request& request,
                                   const std::vector<Destination>& destinations);

 private:
  std::vector<const Destination*> best_first(const Request& request,
                                             const std::vector<Destination>& destinations);

  Sources* m_sources;
  Acquirer* m_acquirer;
};

}  // namespace tfget
