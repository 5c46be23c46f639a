#include "client/resolve/plan_checks.hpp"

#include <algorithm>

#include "client/env/layout.hpp"
#include "client/plan/rivals.hpp"
#include "client/resolve/explain.hpp"
#include "client/resolve/flavours.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/flavour.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/metadata.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline resolve {
namespace {

Strings extra_warnings(const Step& step) {
  const Candidate& candidate = *step.candidate;
  if (step.extras.empty() || !candidate.dependencies_known || (step.is_kept() && !step.requested)) {
    return {};
  }
  const std::set<std::string> offered = extras_of(candidate);
  Strings warnings;
  for (const std::string& extra : step.extras) {
    if (!offered.contains(extra)) {
      warnings.push_back(fmt::format(
          "{} has no dependencies for the extra {}{}", candidate.build.title(), extra,
          offered.empty() ? ""
                          : "; its extras are " + join_briefly({offered.begin(), offered.end()})));
    }
  }
  return warnings;
}

/// For a flavour for the CPU that tfget chose itself.
std::string cpu_flavour_warning(const Step& step, const Plan& plan, const Host& host) {
  const std::string title = step.candidate->build.title();
  if (host.gpus.empty()) {
    return step.is_kept() || !step.candidate->is_from_vendor
               ? ""
               : fmt::format(
                     "{} is for the CPU only, since {}; for an image or a login node, name "
                     "the GPU that will run it with --gpu, such as --gpu 8.9",
                     title, host.gpu_problem ? host.gpu_problem->detail : "no GPU was found");
  }
  const std::string& name = step.candidate->build.name;
  const CandidatePtr earlier = lookup(plan.env.installed, name).value_or(nullptr);
  const auto flavour = earlier ? earlier->flavour() : std::nullopt;
  return flavour && flavour->is_cpu()
             ? fmt::format(
                   "{} will not use this host's GPU, since it keeps the flavour that is "
                   "installed; `tfget install {} --device gpu` would swap it",
                   title, name)
             : fmt::format(
                   "{} will not use this host's GPU, since no CUDA build that runs here "
                   "meets the requirements; `tfget resolve {} --device gpu` shows which run",
                   title, name);
}

/// For a framework under its plain name, that will not use the host's GPU.
std::string plain_name_warning(const Step& step, const Plan& plan, const Family& family,
                               const Host& host) {
  const Build& build = step.candidate->build;
  // A plugin for CUDA has that in its name, whether or not it has been read.
  const auto has_plugin = [&](const std::string& name) {
    return contains(name, "cuda") &&
           (plan.env.installed.contains(name) || includes(plan.steps, name, [](const Step& each) {
              return each.candidate->build.name;
            }));
  };
  // Of what another tool installed, nothing has been read.
  const bool is_known =
      step.candidate->knowledge != Knowledge::name || (build.tag.is_pure() && !step.is_kept());
  const auto advice = std::ranges::find_if(family.for_a_gpu, [&](const GpuAdvice& each) {
    return (each.os.empty() || each.os == host.os) &&
           (!each.cuda || can_run_cuda(*each.cuda, "", {host}));
  });
  if (build.name != family.plain || host.gpus.empty() || !is_known ||
      advice == family.for_a_gpu.end() || std::ranges::any_of(family.gpu_plugins, has_plugin)) {
    return {};
  }
  return fmt::format("{} will not use this host's GPU, since {}; {}", build.title(), advice->why,
                     advice->remedy);
}

/// Where the user left the device to tfget, and a build will run on the CPU.
std::string idle_gpu_warning(const Step& step, const Plan& plan, const Request& request) {
  const auto& hosts = plan.env.hosts;
  const auto with_gpu =
      std::ranges::find_if(hosts, [](const Host& each) { return !each.gpus.empty(); });
  const Host& host = with_gpu != hosts.end() ? *with_gpu : hosts.front();
  const Build& build = step.candidate->build;
  const Family* family = family_of(build.name);
  if (request.policy.device != Device::automatic || step.device == Device::gpu) {
    return {};
  }
  if (build.uses_cuda() && !host.gpus.empty() && !step.requested && !step.is_kept() &&
      !is_carrier(build)) {
    const Judgement judgement =
        judge_all(with_provided(build, plan.env.provides, step.extras), {host}, Device::gpu, {});
    return judgement.verdict() != Verdict::fails
               ? ""
               : fmt::format(
                     "{} will not use this host's GPU: {}; name {} in the install to have it "
                     "chosen for the GPU, with its runtime",
                     build.title(), judgement.findings.front().message, build.name);
  }
  if (build.uses_cuda()) {
    return host.gpu_problem && step.requested && !step.is_kept()
               ? fmt::format("{} will run on the CPU: {}", build.title(), host.gpu_problem->detail)
               : "";
  }
  const auto flavour = step.candidate->flavour();
  if (flavour && flavour->is_cpu()) {
    const bool is_named = named_flavour(request) || request.direct.contains(build.name);
    return !is_named && (family != nullptr || step.candidate->variant)
               ? cpu_flavour_warning(step, plan, host)
               : "";
  }
  return family != nullptr && !flavour && (step.requested || !step.is_kept())
             ? plain_name_warning(step, plan, *family, host)
             : "";
}

}  // namespace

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

Strings warnings_about(const Plan& plan, const Request& request) {
  Strings warnings = sibling_warnings(plan);
  extend(warnings, flavour_warnings(plan, request));
  for (const Step& step : plan.steps) {
    const Candidate& candidate = *step.candidate;
    extend(warnings, extra_warnings(step));
    warnings.push_back(idle_gpu_warning(step, plan, request));
    if (step.is_kept()) {
      continue;
    }
    if (candidate.file.yanked) {
      warnings.push_back(fmt::format(
          "{} was yanked: {}", candidate.build.title(),
          candidate.file.yanked->empty() ? "no reason was given" : *candidate.file.yanked));
    }
    if (request.policy.exclude_newer && candidate.origin == Origin::index &&
        !candidate.file.uploaded) {
      warnings.push_back(fmt::format(
          "the index gives no date for {}, so --exclude-newer could not be applied to it",
          candidate.file.filename));
    }
  }
  std::erase(warnings, "");
  return warnings;
}

}  // namespace tfget::inline resolve
