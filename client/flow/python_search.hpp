#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/flow/places.hpp"
#include "client/interpreter/finder.hpp"
#include "client/resolve/planner.hpp"
#include "client/session/session.hpp"

namespace tfget {

class LockedPlanner;

/// Seeks a Python to provide for one request.
class PythonSearch {
 public:
  PythonSearch(Session& session, Planner& planner, const Request& request, const Places& places);

  /// The series that are not at hand and have builds for the request, the best first. `losers` are
  /// those of the Pythons at hand, if there are any.
  std::vector<Dotted> serving(const std::optional<Selection>& losers);
  /// From a lock, a registry or conda, in that order.
  std::optional<ProvidedPython> find(const Dotted& version);

  /// The hosts with `provided`, of which nothing is fetched.
  Destination described_with(const ProvidedPython& provided);
  /// The same, with a copy that can build source archives wherever it runs on this machine.
  Destination running(ProvidedPython provided);
  /// Whether this machine has no other Python to ask for pip's index.
  bool needs_it_to_plan();

  /// Why none of `serving` was found, and what would help.
  Strings reasons(const std::vector<Dotted>& serving) const;
  std::string hint() const;

 private:
  std::vector<Dotted> ranked(const std::optional<Selection>& losers);
  bool is_at_hand(const Dotted& series) const;
  std::optional<ProvidedPython> in_lock(const Dotted& version) const;
  std::optional<ProvidedPython> from_lock(const Dotted& version);

  Session* m_session;
  Planner* m_planner;
  const Request* m_request;
  const Places* m_places;
  /// Of the lock that is being installed, if one is.
  const LockedPlanner* m_locked;
  PythonFinder m_finder;
};

}  // namespace tfget
