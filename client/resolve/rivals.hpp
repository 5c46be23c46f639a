#pragma once

#include <string>

#include "client/resolve/plan.hpp"
#include "client/resolve/solver.hpp"

// Which of several siblings a plan is to hold. Pure.

namespace tfget {

/// Enters a package under its family. Of two there, the fuller stands for both.
void add_installed(Destination& destination, CandidatePtr package);

struct SiblingChoice {
  /// The project to choose a build of; empty if none of `names` covers the others.
  std::string name;
  /// All that are required, by the demands or by what is installed.
  Strings names;
  /// What the environment adds to the demands, in words.
  Strings reasons;
};

/// For the demands on one family. The order of the demands makes no difference.
SiblingChoice choose_sibling(const Demands& demands, const Request& request,
                             const Destination& destination);

/// Says which siblings `chosen` is there for besides its own name; empty if none.
std::string sibling_note(const Build& chosen, const Demands& demands, const SiblingChoice& choice);

/// For each package that stays, and needs more than the sibling that `plan` leaves it.
Strings sibling_warnings(const Plan& plan);

}  // namespace tfget
