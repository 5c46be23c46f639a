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

/// Gathers what each group's hosts would get, and every reason why some would not.
class WantedBuilds {
 public:
  WantedBuilds(Session& session, PlanDepth depth, OnRefusal on_refusal)
      : m_session(&session), m_depth(depth), m_goes_on(on_refusal == OnRefusal::go_on) {}

  void add(const ChoiceGroup& group) {
    const std::size_t refused_before = m_refusals.size();
    const std::vector<ChoiceOptions> installs = installs_in(group.builds);
    for (const std::string& file : group.builds.requirement_files) {
      if (is_blank_file(file)) {
        refuse(choice_of_nothing(file + " contains no requirement"));
      }
    }
    std::vector<std::set<std::string>> requested(installs.size());
    for (const HostOptions& hosts :
         m_goes_on ? one_by_one(group.hosts) : std::vector{group.hosts}) {
      for (std::size_t index = 0; index < installs.size(); ++index) {
        try {
          requested[index].merge(take(installs[index], hosts));
        } catch (const NoFit& refusal) {
          m_first = m_refusals.empty() ? refusal : m_first;
          m_refusals.push_back(refusal);
        } catch (const Error& error) {
          refuse(error);
        }
      }
    }
    if (m_refusals.size() > refused_before) {
      return;
    }
    const auto is_fruitless = std::mem_fn(&std::set<std::string>::empty);
    if (group.builds.requirement_files.empty() ? std::ranges::all_of(requested, is_fruitless)
                                               : requested.front().empty()) {
      return refuse(choice_of_nothing("none of the requirements applies to these hosts"));
    }
    add_together(group, std::move(requested));
  }

  Wanted finish() {
    if (!m_goes_on && m_first) {
      throw NoFit(with_other_gaps(m_refusals), m_first->selection(),
                  m_refusals.size() == 1 ? m_first->suggestions() : std::vector<Suggestion>());
    }
    if (!m_goes_on && !m_refusals.empty()) {
      throw with_other_gaps(m_refusals);
    }
    extend(m_chosen, m_session->builder().tools_for_readers());
    std::set<std::string> compiled;
    for (const CandidatePtr& each : m_chosen) {
      if (each->is_sdist && each->listed && !each->build.tag.is_pure() &&
          compiled.insert(each->build.title()).second) {
        m_session->reporter().warn(fmt::format(
            "the registry has only the source of {}, so users of the mirror will need a compiler; "
            "to spare them that, publish {}",
            each->build.title(),
            each->built_wheel.empty() ? "a wheel of it" : each->built_wheel.string()));
      }
    }
    return {std::move(m_chosen), std::move(m_refusals)};
  }

 private:
  void refuse(const Error& error) {
    // A requirements file that has gone wrong must not keep a revocation out either.
    const bool is_tolerated =
        m_goes_on && (error.kind() == ErrorKind::integrity || error.kind() == ErrorKind::usage);
    if (error.kind() != ErrorKind::no_fit && !is_tolerated) {
      throw Error(error);
    }
    m_refusals.push_back(error);
  }

  /// Returns the families that were asked for, and an empty name if it planned any other.
  std::set<std::string> take(const ChoiceOptions& install, const HostOptions& hosts) {
    std::set<std::string> requested;
    for (const auto& [name, plan] :
         plan_for_hosts(*m_session, UserRequirements::read(install, m_session->config()), hosts,
                        {.depth = m_depth, .may_be_libraries = true})) {
      if (plan.env.interpreter) {
        add_interpreter(*plan.env.interpreter, m_chosen);
      }
      if (const std::string unread = unread_note(plan); !unread.empty()) {
        m_session->reporter().note(fmt::format("note: for {}, {}", name, unread));
      }
      for (const std::string& warning : plan.warnings) {
        m_session->reporter().warn(warning);
      }
      for (const Step& step : plan.steps) {
        // A directory is the reader's own to build.
        if (!step.is_kept() && !is_source_directory(*step.candidate)) {
          m_chosen.push_back(step.candidate);
        }
        requested.insert(step.requested ? family_key(step.candidate->build.name) : "");
      }
    }
    return requested;
  }

  /// Installs of different projects may also share one environment.
  void add_together(const ChoiceGroup& group, std::vector<std::set<std::string>> requested) {
    std::set<std::string> seen;
    for (auto& families : requested) {
      families.erase("");
      seen.merge(families);
      if (!families.empty()) {
        return;
      }
    }
    try {
      if (requested.size() > 1) {
        take(group.builds, group.hosts);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::no_fit && error.kind() != ErrorKind::usage) {
        throw;
      }
      m_session->reporter().note("these cannot share one environment, and are mirrored one by one");
    }
  }

  Session* m_session;
  PlanDepth m_depth;
  bool m_goes_on;
  std::vector<CandidatePtr> m_chosen;
  std::vector<Error> m_refusals;
  /// The first of those, if it has builds and suggestions to show.
  std::optional<NoFit> m_first;
};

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
  WantedBuilds wanted(session, dry_run ? PlanDepth::preview : PlanDepth::exact, on_refusal);
  for (const ChoiceGroup& group : choice.groups()) {
    wanted.add(group);
  }
  return wanted.finish();
}

}  // namespace tfget::inline flow
