#include "client/plan/plan.hpp"

#include <algorithm>

#include "schema/model/interpreter.hpp"

namespace tfget {

Dotted dotted_release(const Version& version) {
  return Dotted::try_parse(
             fmt::format("{}.{}.{}", version.part(0), version.part(1), version.part(2)))
      .value_or(Dotted(0, 0));
}

ProvidedPython ProvidedPython::of(std::vector<CandidatePtr> parts) {
  std::ranges::sort(parts, {}, [](const CandidatePtr& part) {
    return std::pair(part->build.name != interpreter_name, part->build.name);
  });
  return {std::move(parts)};
}

Dotted ProvidedPython::version() const {
  return dotted_release(python().build.version);
}

std::uint64_t ProvidedPython::size() const {
  std::uint64_t bytes = 0;
  for (const CandidatePtr& part : parts) {
    bytes += part->file.size.value_or(0);
  }
  return bytes;
}

Plan joined(Plans plans) {
  Plan all = plans.empty() ? Plan() : std::move(plans.front());
  for (Plan& plan : plans | std::views::drop(1)) {
    std::ranges::copy_if(plan.steps, std::back_inserter(all.steps), [&](const Step& step) {
      return std::ranges::none_of(all.steps, [&](const Step& other) {
        return other.candidate->id() == step.candidate->id();
      });
    });
    std::ranges::move(plan.notes, std::back_inserter(all.notes));
    std::ranges::move(plan.warnings, std::back_inserter(all.warnings));
  }
  return all;
}

}  // namespace tfget
