#include "client/resolve/plan_checks.hpp"

#include <algorithm>

#include "client/env/layout.hpp"
#include "client/plan/rivals.hpp"
#include "client/resolve/explain.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/flavour.hpp"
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

/// For a framework that was asked for by its plain name, and will not use the host's GPU.
std::string idle_gpu_warning(const Step& step, const Host& host) {
  const Build& build = step.candidate->build;
  const Family* family = family_of(build.name);
  const bool is_known = step.candidate->knowledge != Knowledge::name || build.tag.is_pure();
  if (family == nullptr || build.name != family->plain || host.gpus.empty() || !is_known ||
      step.device == Device::gpu || Flavour::of(build.version)) {
    return {};
  }
  const auto advice =
      lookup(family->for_a_gpu, family->for_a_gpu.contains(host.os) ? host.os : "any");
  return advice ? fmt::format("{} will not use this host's GPU; {}", build.title(), *advice) : "";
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
    if (const std::string idle = idle_gpu_warning(step, plan.env.hosts.front());
        !idle.empty() && policy.device == Device::automatic) {
      warnings.push_back(idle);
    }
    if (const auto flavour = Flavour::of(candidate.build.version);
        candidate.is_from_vendor && flavour && flavour->is_cpu() &&
        family_of(candidate.build.name) != nullptr && policy.device == Device::automatic) {
      warnings.push_back(fmt::format(
          "{} is for the CPU only, since no GPU was found; for an image or a login node, name the "
          "GPU that will run it with --gpu, such as --gpu 8.9",
          candidate.build.title()));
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
