#include "client/plan/plan.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/interpreter.hpp"

namespace tfget::inline plan {

NumericVersion numeric_release(const Version& version) {
  return NumericVersion::try_parse(
             fmt::format("{}.{}.{}", version.part(0), version.part(1), version.part(2)))
      .value_or(NumericVersion(0, 0));
}

ManagedPython ManagedPython::of(std::vector<CandidatePtr> parts) {
  std::ranges::sort(parts, {}, [](const CandidatePtr& part) {
    return std::pair(part->build.name != interpreter_name, part->build.name);
  });
  return {std::move(parts)};
}

NumericVersion ManagedPython::version() const {
  return numeric_release(python().build.version);
}

std::uint64_t ManagedPython::size() const {
  return sum_of(parts, [](const CandidatePtr& part) { return part->file.size.value_or(0); });
}

bool FromConda::brings(const Candidate& project) const {
  return includes(projects, project.id(), &Candidate::id);
}

bool Plan::changes_something() const {
  return !env.conda.projects.empty() || !removals.empty() ||
         !std::ranges::all_of(steps, &Step::is_kept);
}

std::map<std::string, CandidatePtr> Plan::outcome() const {
  std::map<std::string, CandidatePtr> packages = env.installed;
  for (const Step& step : steps) {
    packages[family_key(step.candidate->build.name)] = step.candidate;
  }
  return packages;
}

std::string unread_note(const Plan& plan) {
  const auto unread = std::ranges::count_if(plan.steps, [](const Step& step) {
    return !step.requested && !step.is_kept() && step.candidate->knowledge != Knowledge::read;
  });
  return unread == 0
             ? ""
             : fmt::format("{} of the dependencies {} not inspected yet, and may not suit the host",
                           unread, unread == 1 ? "is" : "are");
}

Plan joined(Plans plans) {
  Plan all = plans.empty() ? Plan() : std::move(plans.front());
  for (Plan& plan : plans | std::views::drop(1)) {
    std::ranges::copy_if(plan.steps, std::back_inserter(all.steps), [&](const Step& step) {
      return std::ranges::none_of(all.steps, [&](const Step& other) {
        return other.candidate->id() == step.candidate->id();
      });
    });
    extend(all.notes, std::move(plan.notes));
    extend(all.warnings, std::move(plan.warnings));
  }
  return all;
}

}  // namespace tfget::inline plan
