#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/plan/install_requirement.hpp"
#include "registry/choose/candidate.hpp"

// Finds one candidate for each project such that every requirement holds. It does no I/O of its
// own, and the order of the roots makes no difference.

namespace tfget::inline resolve {

/// What the solver asks. Wherever it gives several requirements, they are all those on one project
/// or one set of siblings, and one of them asks for it.
class Provider {
 public:
  using Filter = std::function<bool(const Candidate&)>;

  virtual ~Provider() = default;
  /// What is installed in the place of this project; null if nothing is.
  virtual CandidatePtr installed(const std::string& name) = 0;
  /// Whether that should stay. This is asked first, to spare the network.
  virtual bool keeps(const Requirements& requirements) = 0;
  /// The sibling to choose a candidate of; empty if none covers the others.
  virtual std::string sibling(const Requirements& requirements) = 0;
  /// Whether a GPU is among what siblings must offer.
  virtual Device device() = 0;
  /// Whether to list nothing yet, since a requirement for a fuller sibling may still come.
  virtual bool should_wait(const Requirements& requirements) = 0;

  /// Every file that is listed for a name, fit or not, with the same ids each time.
  virtual std::vector<CandidatePtr> candidates(const std::string& name) = 0;
  /// The best candidate that meets `requirements` and passes the filter; null if none does.
  virtual CandidatePtr best(const Requirements& requirements, const Filter& is_allowed) = 0;
  /// The candidates that meet them and are refused, but that another requirement could bring in,
  /// as by naming a pre-release. No requirement can bring in any other that `best` refuses.
  virtual std::vector<CandidatePtr> withheld(const Requirements& requirements) = 0;
  /// Its own, or else those that `extra` adds. Nothing if they show that it is of no use, and then
  /// `best` refuses it.
  virtual std::optional<Requirements> requirements_of(const CandidatePtr& candidate,
                                                      const std::string& extra) = 0;
  /// A hint that each of these will be asked about.
  virtual void prefetch(const std::vector<Requirements>& projects) = 0;
};

/// The candidate that the user's requirements alone would have given.
struct PassedOver {
  CandidatePtr candidate;
  /// The requirement, its own or another's, that stood in its way.
  RequirementPtr obstacle;
  /// If that is its own, another on the same project that it conflicts with; may be null.
  RequirementPtr rival;
};

struct Choice {
  CandidatePtr candidate;
  Requirements requirements;
  std::optional<PassedOver> passed_over;
};

/// Requirements that no set of candidates meets.
struct Conflict {
  /// Those on one project that leave it no candidate. It is empty if the conflict has no such part.
  Requirements dead_end;
  /// The rest, which lead to the dead end and close each way round it.
  Requirements others;

  /// The dead end's, and then the others.
  Requirements all() const;
};

/// The choices, those nearest to the roots first, or a conflict that leaves none.
std::variant<std::vector<Choice>, Conflict> solve(const Requirements& roots, Provider& provider);

}  // namespace tfget::inline resolve
