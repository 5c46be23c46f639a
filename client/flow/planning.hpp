#pragma once

#include "client/flow/possible_envs.hpp"
#include "client/install/installer.hpp"
#include "client/prefix/change.hpp"
#include "client/prefix/library_planner.hpp"
#include "client/session/choice.hpp"

namespace tfget::inline flow {

class PythonSearch;

/// One request on its way to a plan. Every command that chooses builds goes through this.
class Planning {
 public:
  /// `wanted` is borrowed.
  Planning(Session& session, const UserRequirements& wanted, PossibleEnvs possible);

  /// A command may add to it before it plans.
  Request request;

  Session& session() const { return *m_session; }
  /// For a caller that shows no suggestions, which take plans of their own to find.
  void suggest_nothing() { m_has_planned = true; }
  /// A usage Error for an option that only C libraries take, unless the request is for those.
  void expect_fitting_options();

  /// Tries the Pythons at hand, and then a few that could be provided. A NoFit comes with its
  /// suggestions.
  Plans plan(PlanDepth depth) { return plan(request, depth); }
  /// The preview for one project, whatever is installed of it. Where only its dependencies stand
  /// in the way, it is the plan without them, and has a warning.
  Plan choose();
  InstallResult install(const Target& target, const InstallOptions& options,
                        Overwrite overwrite = Overwrite::nothing);

 private:
  /// Why the Pythons that have been tried will not do.
  struct Refusal {
    Error error;
    /// Nothing unless `error` was a NoFit.
    std::optional<Selection> rejected;
    std::vector<TargetEnv> envs;
  };

  bool is_for_libraries();
  /// Once a Python has served, it keeps to that.
  Plans plan(const Request& wanted, PlanDepth depth);
  /// With wheels, or with conda's build of a framework where no recent wheel of it fits.
  Plan plan_from_any_source(const Request& wanted, PlanDepth depth);
  /// Nothing if it is refused, and then `m_refusal` says why.
  std::optional<Plan> plan_with_any_python(const Request& wanted, PlanDepth depth);
  std::optional<Plan> try_managed(const Request& wanted, const std::vector<NumericVersion>& series,
                                  int most, PythonSearch& search, PlanDepth depth);
  std::optional<Plan> try_on(Request wanted, std::vector<TargetEnv> envs, PlanDepth depth);
  bool is_surely_refused(const Request& wanted, const TargetEnv& env);
  [[noreturn]] void refuse(const Request& wanted);

  const ChoiceOptions* m_options;
  PossibleEnvs m_possible;
  Session* m_session;
  Planner m_planner;
  std::optional<LibraryPlanner> m_libraries;
  std::vector<TargetEnv> m_settled;
  std::optional<Refusal> m_refusal;
  /// Only the first refusal is shown, so only that is worth finding suggestions for.
  bool m_has_planned = false;
};

}  // namespace tfget::inline flow
