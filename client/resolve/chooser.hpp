#pragma once

#include <map>
#include <set>
#include <string>

#include "client/install/acquire.hpp"
#include "client/resolve/plan.hpp"
#include "client/resolve/rivals.hpp"
#include "client/resolve/runtimes.hpp"
#include "client/resolve/solver.hpp"
#include "client/resolve/sources.hpp"

namespace tfget {

/// Answers the solver's questions for one request and one destination.
class Chooser final : public Provider {
 public:
  Chooser(const Request& request, const Destination& destination, Sources& sources,
          Acquirer& acquirer);

  /// The user's requirements and constraints that apply to this destination.
  const Demands& roots() const { return m_roots; }
  /// Those demands, for each project that they ask for.
  std::vector<Demands> requested() const;

  CandidatePtr kept(const Demands& demands) override;
  std::vector<CandidatePtr> offers(const Demands& demands) override;
  Demands demands_of(Candidate& candidate, const std::set<std::string>& extras) override;
  bool should_wait(const Demands& demands) override;
  void prefetch(const std::vector<Demands>& projects) override;

  /// Brings candidates into the cache. A source archive that would have to be compiled for another
  /// platform or Python is an Error that names the missing wheel.
  void acquire(const std::vector<CandidatePtr>& candidates);
  /// Fetches the listings of several projects at once.
  void list(const std::vector<Demands>& projects);
  /// Remembered until `forget`.
  const Selection& selection(const Demands& demands);
  /// The selection with one candidate alone, and its needs met only by `supplies`.
  Selection reconsider(const Choice& choice, const Supplies& supplies);
  SiblingChoice sibling_for(const Demands& demands) const;
  Runtimes& runtimes() { return m_runtimes; }
  /// To be called whenever more has been learned of a candidate.
  void forget() { m_selections.clear(); }

  /// Bounds what `choices` would change under installed packages that are not among them. False if
  /// none would be broken.
  bool protect_bystanders(const std::vector<Choice>& choices);
  /// Where `choices` hold a project that belongs behind a stub, and a sibling that is no stub,
  /// turns the demands for the first into demands for the second. False if there is no such pair.
  bool merge_siblings(const std::vector<Choice>& choices);
  /// Drops the bounds on a project. False if they were dropped already.
  bool waive_bounds(const std::string& name);
  [[noreturn]] void refuse(const Conflict& conflict);

 private:
  /// The sibling that is wanted, or where there is none, the first that was asked for.
  std::string name_for(const Demands& demands) const;
  Wish wish_for(const Demands& demands);
  std::vector<CandidatePtr> all_candidates(const std::string& name);
  /// Whether its registry has yanked it, unless `yank_accepted`, or no longer trusts its signer.
  bool was_withdrawn(const Candidate& installed, bool yank_accepted);
  Policy policy_for(const Demands& demands);
  void build_with_stand_in(Candidate& sdist);

  const Request* m_request;
  const Destination* m_destination;
  Sources* m_sources;
  Acquirer* m_acquirer;
  Runtimes m_runtimes;
  Demands m_roots;
  std::set<std::string> m_waived;
  /// By a project that belongs behind a stub, the sibling that is taken for it.
  std::map<std::string, std::string> m_merged;
  std::map<std::string, Selection> m_selections;
};

bool is_requested(const Demands& demands);

}  // namespace tfget
