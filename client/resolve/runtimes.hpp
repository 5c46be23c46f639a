#pragma once

#include "client/resolve/facts.hpp"
#include "client/resolve/solver.hpp"
#include "client/runtime/finder.hpp"

namespace tfget {

/// The runtimes of one request at one destination: what each would cost, and which builds have been
/// given one.
class Runtimes {
 public:
  Runtimes(const Request& request, const Destination& destination, Sources& sources, Facts& facts);

  /// What the destination has, with the runtimes that were named.
  const Supplies& at_hand() const { return m_at_hand; }

  /// As `select`. The runtime that the best build counts on has been found.
  Selection select(const std::vector<CandidatePtr>& candidates, Wish wish, const Policy& policy,
                   const Supplies& supplies);

  /// Gives a build the runtime that it counts on.
  void attach(const Judged& judged, const std::set<std::string>& extras, const Supplies& supplies);
  /// Null if it has been given none.
  const RuntimePlan* of(const Candidate& candidate) const;

  /// The wheels of a build's runtime, and the limits that the GPUs put on those of its extras.
  Requirements requirements_of(const Candidate& candidate) const;
  /// Whether it is a wheel of some runtime, or one that such a wheel needs.
  bool is_part(const Build& build) const;
  /// Whether a runtime that was named, and is not installed yet, has something for `build`.
  bool named_one_serves(const Build& build) const;

  /// The runtimes that go with `choices` and are not wheels, each as a step.
  std::vector<Step> steps_for(const std::vector<Choice>& choices) const;
  /// What the environment will have once `choices` and their runtimes are in.
  Supplies supplies_with(const std::vector<Choice>& choices) const;
  /// Throws if a runtime that `plan` replaces is needed by a package that stays.
  void protect_reverse_dependencies(const Plan& plan) const;

 private:
  RuntimePlan find(const Judged& judged, const std::set<std::string>& extras,
                   const Supplies& supplies);
  CandidatePtr installed_as(const Candidate& runtime) const;

  const Request* m_request;
  const Destination* m_destination;
  Sources* m_sources;
  Facts* m_facts;
  Supplies m_at_hand;
  std::map<std::string, RuntimeCost> m_costs;
  std::map<const Candidate*, RuntimePlan> m_attached;
};

}  // namespace tfget
