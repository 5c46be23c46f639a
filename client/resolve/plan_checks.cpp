#include "client/resolve/plan_checks.hpp"

#include <algorithm>

#include "client/env/layout.hpp"
#include "client/plan/rivals.hpp"
#include "client/resolve/explain.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/metadata.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline resolve {
namespace {

/// Those that add a dependency, and once its wheel is at hand, those that it only declares.
std::set<std::string> extras_of(const Candidate& candidate) {
  std::set<std::string> extras;
  for (const std::string& text : candidate.build.requires_dist) {
    if (const auto requirement = Requirement::try_parse_published(text);
        requirement && requirement->marker) {
      std::ranges::move(requirement->marker->extras(), std::inserter(extras, extras.end()));
    }
  }
  if (candidate.unpacked && candidate.build.kind == ArtifactKind::wheel) {
    Headers headers = parse_headers(read_wheel_info(*candidate.unpacked, "METADATA"));
    std::ranges::transform(headers["provides-extra"], std::inserter(extras, extras.end()),
                           normal_name);
  }
  return extras;
}

Strings extra_warnings(const Step& step) {
  const Candidate& candidate = *step.candidate;
  if (step.extras.empty() || !candidate.dependencies_known || (step.is_kept() && !step.requested)) {
    return {};
  }
  const std::set<std::string> offered = extras_of(candidate);
  Strings warnings;
  for (const std::string& extra : step.extras) {
    if (!offered.contains(extra)) {
      warnings.push_back(
          fmt::format("{} has no dependencies for the extra {}{}", candidate.build.title(), extra,
                      offered.empty() ? "" : "; its extras are " + join(offered, ", ")));
    }
  }
  return warnings;
}

}  // namespace

void follow_gpu_plugins(Plan& plan) {
  for (Step& step : plan.steps) {
    const Family* family = family_of(step.candidate->build.name);
    for (const Step& other : plan.steps) {
      if (family != nullptr && other.device == Device::gpu &&
          includes(family->gpu_plugins, other.candidate->build.name)) {
        step.device = Device::gpu;
      }
    }
  }
}

void require_gpu_if_asked(const Plan& plan, const Policy& policy) {
  const auto may_use_gpu = [](const Step& step) {
    return step.device == Device::gpu ||
           (!step.is_kept() && step.candidate->knowledge == Knowledge::name);
  };
  if (policy.device != Device::gpu || plan.steps.empty() ||
      std::ranges::any_of(plan.steps, may_use_gpu)) {
    return;
  }
  const Step& first = plan.steps.front();
  const Selection rejected{
      Device::gpu,
      {},
      {{first.candidate, judge_all(first.candidate->build, plan.env.hosts, Device::gpu, {}), ""}}};
  throw NoFit(Error(ErrorKind::no_fit,
                    fmt::format("--device gpu was given, but no build of {} uses CUDA",
                                first.candidate->build.name),
                    "", describe_refusals(rejected)),
              rejected);
}

Strings warnings_about(const Plan& plan, const Policy& policy) {
  Strings warnings = sibling_warnings(plan);
  for (const Step& step : plan.steps) {
    const Candidate& candidate = *step.candidate;
    extend(warnings, extra_warnings(step));
    if (step.is_kept()) {
      continue;
    }
    if (candidate.file.yanked) {
      warnings.push_back(fmt::format(
          "{} was yanked: {}", candidate.build.title(),
          candidate.file.yanked->empty() ? "no reason was given" : *candidate.file.yanked));
    }
    if (policy.exclude_newer && candidate.origin == Origin::index && !candidate.file.uploaded) {
      warnings.push_back(fmt::format(
          "the index gives no date for {}, so --exclude-newer could not be applied to it",
          candidate.file.filename));
    }
    if (const auto& problem = plan.env.hosts.front().gpu_problem;
        problem && step.requested && step.device == Device::cpu &&
        policy.device == Device::automatic && candidate.build.uses_cuda()) {
      warnings.push_back(
          fmt::format("{} will run on the CPU: {}", candidate.build.title(), problem->detail));
    }
  }
  return warnings;
}

}  // namespace tfget::inline resolve
