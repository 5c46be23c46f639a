#include "client/flow/wanted.hpp"

#include <algorithm>
#include <map>

#include "client/flow/host_plans.hpp"
#include "client/flow/library_choice.hpp"
#include "client/mirror/update.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

/// The requirements files are one install, and each spec is another.
std::vector<ChoiceOptions> installs_in(const ChoiceOptions& all) {
  std::vector<ChoiceOptions> installs;
  if (!all.requirement_files.empty()) {
    installs.push_back(all);
    installs.back().specs.clear();
  }
  for (const std::string& spec : all.specs) {
    ChoiceOptions& one = installs.emplace_back(all);
    one.specs = {spec};
    one.requirement_files.clear();
    one.extras.clear();
    one.groups.clear();
  }
  // As in an install, --build and --sha256 are about the first spec.
  for (ChoiceOptions& one : installs) {
    if (!all.specs.empty() && one.specs != Strings{all.specs.front()}) {
      one.build.clear();
      one.sha256.clear();
    }
  }
  return installs;
}

/// Hosts may share one Python and differ in its other packages, and the mirror signs it once.
void add_interpreter(const ProvidedPython& provided, std::vector<CandidatePtr>& chosen) {
  std::ranges::copy(provided.parts, std::back_inserter(chosen));
  const CandidatePtr& python =
      *std::ranges::find(chosen, provided.python().file.sha256,
                         [](const CandidatePtr& candidate) { return candidate->file.sha256; });
  if (!python->listed) {
    record_parts(python->build, provided);
  }
}

std::vector<Plan> plans_of(Session& session, const ChoiceOptions& install, const HostOptions& hosts,
                           Planner::Depth depth, std::vector<CandidatePtr>& interpreters) {
  if (auto libraries = library_plans(session, install, hosts, depth)) {
    return std::move(*libraries);
  }
  std::vector<Plan> plans;
  for (HostPlan& host : plan_for_hosts(session, install, hosts, {depth})) {
    plans.push_back(std::move(host.plan));
    if (host.interpreter) {
      add_interpreter(*host.interpreter, interpreters);
    }
  }
  return plans;
}

std::vector<HostOptions> one_by_one(const HostOptions& all) {
  std::vector<HostOptions> each;
  for (const auto& host : all.given) {
    each.emplace_back(all).given = {host};
  }
  return each.empty() ? std::vector{all} : each;
}

/// As a failed `pip freeze > FILE` leaves it. Among several files, the others would hide that.
bool is_blank_file(const std::string& path) {
  return is_file(path) && std::ranges::all_of(lines(read_text(path)), [](const std::string& line) {
           return trim(line).empty() || trim(line).starts_with('#');
         });
}

}  // namespace

Wanted wanted_by(Session& session, const SavedChoice& choice, bool dry_run, OnRefusal on_refusal) {
  if (choice.is_everything()) {
    return {};
  }
  const Planner::Depth depth = dry_run ? Planner::Depth::preview : Planner::Depth::exact;
  std::vector<CandidatePtr> chosen;
  std::map<std::string, const ChoiceOptions*> askers;
  bool overlap = false;
  std::set<const ChoiceOptions*> fruitful;
  const auto add = [&](const ChoiceOptions& install, const HostOptions& hosts) {
    for (const Plan& plan : plans_of(session, install, hosts, depth, chosen)) {
      for (const std::string& warning : plan.warnings) {
        session.reporter().warn(warning);
      }
      for (const Step& step : plan.steps) {
        chosen.push_back(step.candidate);
        fruitful.insert(&install);
        const std::string family = family_key(step.candidate->build.name);
        overlap |= step.requested && askers.emplace(family, &install).first->second != &install;
      }
    }
  };
  const std::vector<ChoiceOptions> installs = installs_in(choice.builds);
  const bool goes_on = on_refusal == OnRefusal::go_on;
  std::vector<Error> refusals;
  const auto refuse = [&](const Error& error) {
    if (!goes_on) {
      throw Error(error);
    }
    refusals.push_back(error);
  };
  for (const std::string& file : choice.builds.requirement_files) {
    if (is_blank_file(file)) {
      refuse(choice_of_nothing(file + " holds no requirement"));
    }
  }
  for (const HostOptions& hosts : goes_on ? one_by_one(choice.hosts) : std::vector{choice.hosts}) {
    for (const ChoiceOptions& install : installs) {
      try {
        add(install, hosts);
      } catch (const Error& error) {
        // A requirements file that has gone wrong must not keep a revocation out either.
        if (!goes_on ||
            (error.kind() != ErrorKind::no_fit && error.kind() != ErrorKind::integrity &&
             error.kind() != ErrorKind::usage)) {
          throw;
        }
        refusals.push_back(error);
      }
    }
  }
  if (refusals.empty() &&
      (choice.builds.requirement_files.empty() ? fruitful.empty()
                                               : !fruitful.contains(&installs.front()))) {
    refuse(choice_of_nothing("none of the requirements applies to these hosts"));
  }
  try {
    if (installs.size() > 1 && !overlap && refusals.empty()) {
      add(choice.builds, choice.hosts);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit && error.kind() != ErrorKind::usage) {
      throw;
    }
    session.reporter().note("these cannot share one environment, and are mirrored one by one");
  }
  return {std::move(chosen), std::move(refusals)};
}

}  // namespace tfget
