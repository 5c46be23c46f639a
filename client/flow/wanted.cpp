#include "client/flow/wanted.hpp"

#include <algorithm>
#include <map>

#include "client/flow/host_plans.hpp"
#include "client/interpreter/managed_python.hpp"
#include "client/mirror/update.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/project_source.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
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
void add_interpreter(const ManagedPython& managed, std::vector<CandidatePtr>& chosen) {
  extend(chosen, managed.parts);
  CandidatePtr& python =
      *std::ranges::find(chosen, managed.python().file.sha256,
                         [](const CandidatePtr& candidate) { return candidate->file.sha256; });
  if (!python->listed) {
    Candidate with_parts = revision_of(python);
    record_parts(with_parts.build, managed);
    python = shared(std::move(with_parts));
  }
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

RequirementsFile settings_in(const SavedChoice& choice, const Config& config) {
  try {
    const UserRequirements wanted = UserRequirements::read(choice.builds, config);
    wanted.note_settings(config);
    return wanted.file;
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise `wanted_by` meets it again, and knows whether to go on.
    return {};
  }
}

Wanted wanted_by(Session& session, const SavedChoice& choice, bool dry_run, OnRefusal on_refusal) {
  if (choice.is_everything()) {
    return {};
  }
  const PlanDepth depth = dry_run ? PlanDepth::preview : PlanDepth::exact;
  std::vector<CandidatePtr> chosen;
  std::map<std::string, const ChoiceOptions*> askers;
  bool overlap = false;
  std::set<const ChoiceOptions*> fruitful;
  const auto add = [&](const ChoiceOptions& install, const HostOptions& hosts) {
    for (const auto& [name, plan] :
         plan_for_hosts(session, UserRequirements::read(install, session.config()), hosts,
                        {.depth = depth, .may_be_libraries = true})) {
      if (plan.env.interpreter) {
        add_interpreter(*plan.env.interpreter, chosen);
      }
      if (const std::string unread = unread_note(plan); !unread.empty()) {
        session.reporter().note(fmt::format("note: for {}, {}", name, unread));
      }
      for (const std::string& warning : plan.warnings) {
        session.reporter().warn(warning);
      }
      for (const Step& step : plan.steps) {
        // A directory is the reader's own to build.
        if (!step.is_kept() && !is_source_directory(*step.candidate)) {
          chosen.push_back(step.candidate);
        }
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
  extend(chosen, session.builder().tools_for_directories());
  return {std::move(chosen), std::move(refusals)};
}

}  // namespace tfget::inline flow
