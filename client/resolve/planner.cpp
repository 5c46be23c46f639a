#include "client/resolve/planner.hpp"

#include <algorithm>

#include "client/resolve/resolution.hpp"

namespace tfget {
namespace {

constexpr std::size_t destinations_tried = 3;

}  // namespace

std::vector<const Destination*> Planner::best_first(const Request& request,
                                                    const std::vector<Destination>& destinations) {
  using Merits = std::vector<Merit>;
  std::vector<std::pair<std::pair<std::size_t, Merits>, const Destination*>> scored;
  for (const Destination& destination : destinations) {
    auto& [served, merits] =
        scored.emplace_back(std::pair<std::size_t, Merits>(), &destination).first;
    if (destinations.size() == 1) {
      break;
    }
    CandidateProvider provider(request, destination, *m_sources, *m_acquirer);
    std::vector<Requirements> requested = provider.requested();
    std::erase_if(requested, [&](const Requirements& requirements) {
      return request.requirements.size() > 1 && provider.should_wait(requirements);
    });
    provider.list(requested);
    served = 2 * request.requirements.size();
    for (const Requirements& requirements : requested) {
      const Selection& selection = provider.selection(requirements);
      merits.push_back(merit(selection));
      served -=
          selection.ranked.empty() ? 2 : (selection.ranked.front().candidate->is_sdist ? 1 : 0);
    }
  }
  std::ranges::stable_sort(scored, std::greater(),
                           [](const auto& entry) -> const auto& { return entry.first; });
  std::vector<const Destination*> ordered;
  ordered.reserve(scored.size());
  for (const auto& [score, destination] : scored) {
    ordered.push_back(destination);
  }
  return ordered;
}

Plan Planner::plan(const Request& request, const std::vector<Destination>& destinations,
                   Depth depth) {
  if (request.preset) {
    return request.preset->plan(request, destinations, depth);
  }
  auto ordered = best_first(request, destinations);
  ordered.resize(std::min(ordered.size(), destinations_tried));
  std::exception_ptr first_refusal;
  for (const Destination* destination : ordered) {
    try {
      return Resolution(request, *destination, *m_sources, *m_acquirer).plan(depth);
    } catch (const NoFit& refusal) {
      // Another Python changes the dependencies on offer, but not what the hardware can run.
      const bool hardware = std::ranges::any_of(refusal.selection().refused, &Judged::took_reading);
      if (!first_refusal) {
        first_refusal = std::current_exception();
      }
      if (hardware) {
        break;
      }
    }
  }
  std::rethrow_exception(first_refusal);
}

Selection Planner::choose(const Request& request, const std::vector<Destination>& destinations) {
  return Resolution(request, *best_first(request, destinations).front(), *m_sources, *m_acquirer)
      .choose();
}

std::vector<CandidatePtr> Planner::survey(const Request& request,
                                          const std::vector<Destination>& destinations) {
  std::vector<CandidatePtr> fitting;
  for (const Destination* destination : best_first(request, destinations)) {
    CandidateProvider provider(request, *destination, *m_sources, *m_acquirer);
    if (const auto requested = provider.requested(); !requested.empty()) {
      std::ranges::transform(provider.selection(requested.front()).ranked,
                             std::back_inserter(fitting), &Judged::candidate);
    }
  }
  return fitting;
}

}  // namespace tfget
