#pragma once

#include <string>

#include "client/plan/install_requirement.hpp"
#include "client/plan/plan.hpp"

// Which of several siblings a plan is to hold. Pure.

namespace tfget::inline plan {

/// Enters a package under its family. Of two there, the fuller stands for both.
void add_installed(TargetEnv& env, CandidatePtr package);

struct SiblingChoice {
  /// The project to choose a build of; empty if none of `names` covers the others.
  std::string name;
  /// All that are required, by the requirements or by what is installed.
  Strings names;
  /// What the environment adds to the requirements, in words.
  Strings reasons;
};

/// For the requirements on one family. The order of the requirements makes no difference.
SiblingChoice choose_sibling(const Requirements& requirements, const Request& request,
                             const TargetEnv& env);

/// Says which siblings `chosen` is there for besides its own name; empty if none.
std::string sibling_note(const Build& chosen, const Requirements& requirements,
                         const SiblingChoice& choice);

/// For each package that stays, and needs more than the sibling that `plan` leaves it.
Strings sibling_warnings(const Plan& plan);

}  // namespace tfget::inline plan
