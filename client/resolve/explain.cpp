#include "client/resolve/explain.hpp"

#include <algorithm>
#include <ranges>

#include "registry/choose/family.hpp"
#include "registry/choose/report.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/spelling.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline resolve {
namespace {

constexpr std::size_t builds_shown = 4;
constexpr std::size_t steps_shown = 8;
constexpr std::string_view loosening_hint =
    "loosen one of them, or put them in separate environments";

std::string text_of(const InstallRequirement& requirement) {
  return requirement.str() + (requirement.flavour ? " " + requirement.flavour->str() : "");
}

std::string describe(const InstallRequirement& requirement) {
  const std::string text = text_of(requirement);
  if (requirement.flavour && requirement.flavour->kind == FlavourNeed::Kind::installed) {
    return fmt::format("{} is installed, and {}", requirement.by, requirement.why);
  }
  if (!requirement.why.empty() && requirement.by.starts_with(requirement.name + " ")) {
    return requirement.by + " " + requirement.why;
  }
  if (!requirement.why.empty()) {
    return fmt::format("{} is known to need {}: {}", requirement.by, text, requirement.why);
  }
  if (!requirement.by.empty()) {
    return fmt::format("{} needs {}", requirement.by, text);
  }
  return (requirement.only_limits ? "your constraints say " : "you asked for ") + text;
}

std::string describe_obstacle(const PassedOver& lost) {
  if (lost.obstacle && lost.obstacle->by != lost.candidate->build.title()) {
    return describe(*lost.obstacle);
  }
  if (lost.obstacle && lost.obstacle->is_of_binary && !lost.obstacle->why.empty()) {
    return lost.obstacle->why + (lost.rival ? ", and " + describe(*lost.rival) : "");
  }
  if (lost.obstacle && lost.rival) {
    return fmt::format("it needs {}, and {}", text_of(*lost.obstacle), describe(*lost.rival));
  }
  return fmt::format(
      "{} cannot be installed here together with the other requirements",
      lost.obstacle ? fmt::format("it needs {}, which", text_of(*lost.obstacle)) : "it");
}

/// One line for what all the versions of one dependent ask of one project.
Strings describe_grouped(const Requirements& requirements) {
  std::vector<Requirements> groups;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const RequirementPtr& requirement : requirements) {
    const std::string dependent(requirement->by.empty() || !requirement->why.empty()
                                    ? describe(*requirement)
                                    : std::string(cut(requirement->by, " ").first));
    const auto [place, is_new] = places.try_emplace({dependent, requirement->name}, groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(requirement);
  }
  Strings lines;
  for (const Requirements& group : groups) {
    const InstallRequirement& first = *group.front();
    std::set<std::string> versions;
    bool are_alike = true;
    std::string line = describe(first);
    for (const RequirementPtr& other : group) {
      if (other->by != first.by) {
        versions.insert(other->by);
        are_alike = are_alike && text_of(*other) == text_of(first);
      } else if (text_of(*other) != text_of(first)) {
        line += " and " + text_of(*other);
      }
    }
    if (versions.size() == 1 && !are_alike) {
      line += ", and " +
              describe(**std::ranges::find(group, *versions.begin(), &InstallRequirement::by));
    } else if (!versions.empty()) {
      const std::string rest = count_of(versions.size(), "other version");
      line += are_alike
                  ? fmt::format("; so {} {} of it", versions.size() == 1 ? "does" : "do", rest)
                  : fmt::format("; {} of it limit {} too", rest, first.name);
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

/// The dead end, and then as much of the way to it as fits on a screen.
Strings describe_all(const Conflict& conflict, const SiblingChoice& sibling) {
  const Requirements all = conflict.all();
  if (all.size() == 1 && all.front()->by.empty() && sibling.reasons.empty()) {
    return {};
  }
  Strings details = describe_grouped(all);
  const auto dead_end = std::ssize(describe_grouped(conflict.dead_end));
  Strings way(details.begin() + dead_end, details.end());
  details.erase(details.begin() + dead_end, details.end());
  details.insert(details.end(), sibling.reasons.begin(), sibling.reasons.end());
  for (const RequirementPtr& requirement : conflict.others) {
    trace("in the conflict: " + describe(*requirement));
  }
  const auto is_obvious = [](const RequirementPtr& requirement) {
    return requirement->by.empty() && requirement->str() == requirement->name;
  };
  if (way.empty() || std::ranges::all_of(conflict.others, is_obvious)) {
    return details;
  }
  if (way.size() > steps_shown) {
    const std::size_t left_out = way.size() - steps_shown + 1;
    way.resize(steps_shown);
    way.back() = fmt::format("and {} more, which --verbose shows", left_out);
  }
  details.emplace_back(conflict.dead_end.empty() ? "these requirements cannot all be met:"
                                                 : "no other choice avoids that:");
  for (const std::string& line : way) {
    details.push_back("  " + line);
  }
  return details;
}

std::size_t failure_count(const Judged& judged) {
  return static_cast<std::size_t>(
      std::ranges::count(judged.judgement.findings, Verdict::fails, &Finding::effect));
}

bool is_for_another_system(const Judged& judged) {
  return std::ranges::any_of(judged.judgement.findings, [](const Finding& finding) {
    return finding.effect == Verdict::fails &&
           (finding.cause == Cause::platform || finding.cause == Cause::libc);
  });
}

/// Builds for this Python come first, and then those for this system. Among either, the ones that
/// were made for the wanted device lead.
std::vector<const Judged*> closest_first(const Selection& selection) {
  std::vector<const Judged*> closest = addresses_in(selection.refused);
  // Of builds that differ in nothing else, the one for the newest Python is of most use.
  std::ranges::stable_sort(closest, std::greater(), [](const Judged* judged) {
    const Strings& pythons = judged->candidate->build.tag.pythons;
    const std::string python = judged->is_foreign() && !pythons.empty() ? pythons.back() : "";
    return std::pair(python.size(), python);
  });
  std::ranges::stable_sort(closest, {}, [&](const Judged* judged) {
    const Candidate& candidate = *judged->candidate;
    const bool foreign = judged->is_foreign();
    const bool other_device = selection.device == Device::gpu && !candidate.build.uses_cuda();
    return std::tuple(
        candidate.is_sdist, foreign, is_for_another_system(*judged), foreign && other_device,
        foreign ? failure_count(*judged) : 0, candidate.knowledge == Knowledge::name, other_device,
        candidate.knowledge == Knowledge::release || candidate.knowledge == Knowledge::series,
        candidate.is_from_vendor);
  });
  return closest;
}

/// A reason that is too long for one line, as a missing runtime's is, has one for each clause.
Strings clauses_of(const std::string& reason) {
  constexpr std::size_t longest_line = 250;
  if (reason.size() <= longest_line) {
    return {reason};
  }
  Strings clauses;
  for (std::string_view rest = reason; !rest.empty(); rest = cut(rest, "; ").second) {
    clauses.push_back(fmt::format("{}{}", clauses.empty() ? "" : "  ", cut(rest, "; ").first));
  }
  return clauses;
}

std::string first_reason(const Judged& judged) {
  return judged.reason.empty() ? judged.judgement.findings.front().message
                               : clauses_of(judged.reason).front();
}

/// The tag of a wheel compiled on `host`.
Tag native_tag(const Host& host) {
  const NumericVersion python = host.python.value_or(NumericVersion(3, 0));
  const std::string name = fmt::format("cp{}{}", python[0], python[1]);
  const char* flags =
      python[0] == 2 && host.os == "linux" ? "mu" : (python < NumericVersion(3, 8) ? "m" : "");
  const bool arm = host.arch == "aarch64";
  std::string platform = fmt::format("{}_{}", host.os, host.arch);
  if (host.os == "windows") {
    platform = host.arch == "x86" ? "win32" : (arm ? "win_arm64" : "win_amd64");
  } else if (host.os == "macos") {
    platform = "macosx_11_0_" + (arm ? "arm64" : host.arch);
  }
  return {{name}, {host.python_abi.empty() ? name + flags : host.python_abi}, {platform}};
}

}  // namespace

Strings reasons_against(const Judged& judged) {
  Strings reasons;
  // A build that was excluded for its findings has them as its reason.
  const auto repeats = [&](const Finding& finding) {
    return finding.effect == Verdict::fails &&
           judged.reason.starts_with(
               fmt::format("{}: {}", to_string(finding.cause), finding.message));
  };
  if (!judged.reason.empty() && std::ranges::none_of(judged.judgement.findings, repeats)) {
    reasons = clauses_of(judged.reason);
  }
  for (const Finding& finding : judged.judgement.findings) {
    if (finding.effect == Verdict::works) {
      continue;
    }
    reasons.push_back(fmt::format("{}: {}", to_string(finding.cause), finding.message));
    if (!finding.hint.empty()) {
      reasons.push_back("  " + finding.hint);
    }
  }
  return reasons;
}

Strings describe_refusals(const Selection& selection) {
  const std::vector<const Judged*> closest = closest_first(selection);
  Strings text;
  std::size_t shown = 0;
  std::size_t alike = 0;
  std::set<std::string> foreign_tags;
  for (const Judged* judged : closest) {
    if (shown > 0 && judged->is_foreign()) {
      // Other systems are worth naming only where there is nothing for this one.
      const std::string tag = judged->candidate->build.tag.str();
      if (tag != closest.front()->candidate->build.tag.str() &&
          (!is_for_another_system(*judged) || is_for_another_system(*closest.front()))) {
        foreign_tags.insert(tag);
      }
    } else if (shown == builds_shown) {
      ++alike;
    } else {
      ++shown;
      text.push_back(
          fmt::format("{}{}:", label_of(*judged->candidate), grounds_of(*judged->candidate)));
      for (const auto& reason : reasons_against(*judged)) {
        text.push_back("  " + reason);
      }
    }
  }
  if (alike > 0) {
    text.push_back(fmt::format("{} not shown; `tfget resolve --json` lists them",
                               count_of(alike, "more refused build")));
  }
  if (!foreign_tags.empty()) {
    text.push_back("other builds are for another Python or platform: " +
                   join_briefly({foreign_tags.begin(), foreign_tags.end()}));
  }
  return text;
}

Strings users_part_in(const Conflict& conflict) {
  const Requirements all = conflict.all();
  Strings names;
  for (const RequirementPtr& requirement : all.size() > 1 ? users_own(all) : Requirements()) {
    if (!requirement->only_limits && !includes(names, requirement->name)) {
      names.push_back(requirement->name);
    }
  }
  return names;
}

Error explain_cycle(const Conflict& conflict) {
  return {ErrorKind::no_fit, "the requirements conflict", std::string(loosening_hint),
          describe_all(conflict, {})};
}

Error explain_rivals(const Conflict& conflict, const SiblingChoice& sibling, Device device) {
  const std::string cover = cover_of(sibling.names, device);
  return {ErrorKind::no_fit,
          fmt::format(
              "{} install the same files, and none that is available provides all that is required",
              join(sibling.names, " and ")),
          cover.empty() ? "use one of them, or put them in separate environments"
                        : fmt::format("ask for {}, which does", cover),
          describe_all(conflict, sibling)};
}

Error explain(const Conflict& conflict, const SiblingChoice& sibling, const ConflictFacts& facts) {
  const std::string& name = sibling.name;
  Requirement wanted = *first_request(conflict.dead_end);
  wanted.name = name;
  Strings details = describe_all(conflict, sibling);
  if (sibling.names.size() > 1) {
    details.push_back(
        fmt::format("{} install the same files, so one build of {} must satisfy all of them",
                    join(sibling.names, " and "), name));
  }
  const auto is_unsatisfied = [&](const auto& requirement) {
    return std::ranges::none_of(facts.versions, [&](const Version& version) {
      return requirement->specifiers.contains(version);
    });
  };
  const auto unsatisfied = std::ranges::find_if(conflict.dead_end, is_unsatisfied);
  std::string message = fmt::format("the requirements on {} conflict", name);
  std::string hint(loosening_hint);
  if (facts.versions.empty() && !facts.holder.empty()) {
    message = fmt::format("{} has no build of {} for this device, only others of its family",
                          facts.holder, name);
    hint = fmt::format("`tfget search {}` lists them", family_names(name).front());
  } else if (facts.versions.empty()) {
    message = fmt::format("no source has {}", name);
    hint = spelling_hint(
        name, facts.known_names,
        facts.has_index
            ? "check its spelling"
            : "no Python index is in use; publish it to the registry, or allow an index");
  } else if (!facts.selection.refused.empty()) {
    message = fmt::format(
        "no build of {} fits{}", wanted.str(),
        facts.selection.device == Device::gpu ? " with the GPU as the wanted device" : "");
    hint.clear();
    extend(details, describe_refusals(facts.selection));
  } else if (facts.is_named_file) {
    hint = fmt::format(
        "a lock or a named file holds {} at {}; lock again with looser requirements, or name "
        "another file",
        name, facts.versions.begin()->str());
  } else if (unsatisfied != conflict.dead_end.end()) {
    message = fmt::format("no version matches {}", (*unsatisfied)->str());
    Strings versions;
    for (const Version& version : std::views::reverse(facts.versions)) {
      versions.push_back(version.str());
    }
    hint = (versions.size() == 1 ? "the only version is " : "the available versions are ") +
           join_briefly(versions);
  }
  if (facts.holder_is_mirror) {
    details.push_back(fmt::format(
        "the mirror {} has only the files that it was synced for; its administrator can add others",
        facts.holder));
  } else if (!facts.holder.empty() && facts.has_index && !facts.holder_shares) {
    details.push_back(
        fmt::format("the registry {} has this project, so the Python index, which may have other "
                    "builds, was not asked; its administrator can offer both with `tfget registry "
                    "upstream allow DIR {}`",
                    facts.holder, name));
  }
  return {ErrorKind::no_fit, message, hint, details};
}

Error missing_wheel(const Candidate& sdist, const Host& host, Strings details) {
  const WheelName wheel{sdist.build.name, sdist.build.version, "", native_tag(host)};
  return {
      ErrorKind::no_fit,
      fmt::format("the wheel {} is missing: {} would have to be compiled for that host",
                  wheel.str(), sdist.file.filename),
      fmt::format("build it on such a host with `pip wheel --no-deps {}=={}` and publish it, or "
                  "ask for a version that has a wheel",
                  wheel.name, wheel.version.str()),
      std::move(details)};
}

Selection led_by(Selection selection, const Choice& choice) {
  auto& ranked = selection.ranked;
  const auto chosen = std::ranges::find(
      ranked, choice.candidate->id(), [](const Judged& judged) { return judged.candidate->id(); });
  for (auto lost = ranked.begin(); chosen != ranked.end() && lost != chosen; ++lost) {
    const auto& passed = choice.passed_over;
    lost->reason = describe_obstacle(passed && passed->candidate->id() == lost->candidate->id()
                                         ? *passed
                                         : PassedOver{lost->candidate});
    selection.refused.push_back(*lost);
  }
  ranked.erase(ranked.begin(), chosen != ranked.end() ? chosen : ranked.begin());
  return selection;
}

std::string passed_over_note(const Selection& selection, const Candidate& chosen,
                             const std::optional<PassedOver>& by_solver) {
  // By version, the build that came closest: one that fits, or else one made for this Python.
  std::map<Version, const Judged*, std::greater<>> closest;
  for (const auto* group : {&selection.ranked, &selection.refused}) {
    for (const Judged& judged : *group) {
      const Version version = judged.candidate->build.version.without_local();
      const bool may_count = !judged.candidate->is_sdist ||
                             (by_solver && by_solver->candidate->id() == judged.candidate->id());
      if (version > chosen.build.version && !version.is_prerelease() && may_count) {
        const Judged*& known = closest.try_emplace(version, &judged).first->second;
        known = known->is_foreign() ? &judged : known;
      }
    }
  }
  const auto note = [](const Judged& judged, const std::string& reason) {
    return fmt::format("the newer {} was passed over: {}", judged.candidate->build.title(), reason);
  };
  for (const auto& [version, judged] : closest) {
    if (by_solver && by_solver->candidate->id() == judged->candidate->id()) {
      return note(*judged, describe_obstacle(*by_solver));
    }
    if (!judged->is_foreign() &&
        (!judged->reason.empty() || judged->judgement.verdict() != Verdict::works)) {
      return note(*judged, first_reason(*judged));
    }
  }
  return !closest.empty() && closest.begin()->second->is_foreign()
             ? note(*closest.begin()->second, "it has no build for this Python and platform")
             : "";
}

}  // namespace tfget::inline resolve
