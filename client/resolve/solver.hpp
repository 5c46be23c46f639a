#pragma once

#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "registry/choose/candidate.hpp"
#include "schema/model/requirement.hpp"

// Finds one candidate for each project such that every requirement holds. It does no I/O of its
// own.

namespace tfget {

struct Demand {
  Requirement requirement;
  /// The title of the build that makes it; empty for the user.
  std::string by;
  /// It limits the project's version without asking for the project.
  bool only_limits = false;
  /// For a known bound, its reason.
  std::string why;
};
using Demands = std::vector<std::shared_ptr<const Demand>>;

class Provider {
 public:
  virtual ~Provider() = default;
  /// What is installed, if it meets `demands` and should stay. Asked first, to spare the network.
  virtual CandidatePtr kept(const Demands& demands) = 0;
  /// The other candidates that meet `demands`, best first.
  virtual std::vector<CandidatePtr> offers(const Demands& demands) = 0;
  virtual Demands demands_of(Candidate& candidate, const std::set<std::string>& extras) = 0;
  /// Whether nothing meets `demands` yet, though a demand for a fuller sibling may change that.
  virtual bool should_wait(const Demands& /*demands*/) { return false; }
  /// A hint that each of these will be asked about.
  virtual void prefetch(const std::vector<Demands>& /*projects*/) {}
};

struct Choice {
  CandidatePtr candidate;
  Demands demands;
};

/// Demands on one project that nothing meets.
struct Conflict {
  Demands demands;
};

/// The choices in the order that they were first asked for, or the first conflict that was met.
std::variant<std::vector<Choice>, Conflict> solve(const Demands& roots, Provider& provider);

/// Whether its version does. A constraint on a sibling that nothing asks for does not count.
bool meets(const Build& build, const Demands& demands);
std::set<std::string> extras_in(const Demands& demands);
/// The first demand that asks for the project rather than only limiting it; null if none does.
const Demand* first_request(const Demands& demands);

}  // namespace tfget
