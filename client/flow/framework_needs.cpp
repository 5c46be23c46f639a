#include "client/flow/framework_needs.hpp"

#include <algorithm>

#include "client/interpreter/series.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
namespace {

bool allows_version(const FrameworkNeed& need, const Version& version) {
  return !version.is_prerelease() &&
         std::ranges::all_of(need.requirements, [&](const Requirement& requirement) {
           return requirement.specifiers.contains(version);
         });
}

/// Whether the user, or a registry that they trust, has said where the project comes from.
bool is_spoken_for(const std::string& project, const Request& request, Sources& sources) {
  const Policy& policy = request.policy;
  const std::string key = family_key(project);
  const RegistryReader* holder = sources.holder_of(project);
  return !policy.runtimes || policy.require_hashes || request.no_dependencies ||
         !request.build.empty() || request.direct.contains(key) || request.hashes.contains(key) ||
         policy.no_binary.contains(project) || policy.no_binary.contains(":all:") ||
         sources.trust().is_pinned(project) || sources.is_curated(project) ||
         (holder != nullptr && holder->policy().denies(project));
}

Device device_for_project(const std::string& project, Device asked,
                          const std::vector<Host>& hosts) {
  const Family* family = family_of(project);
  if (asked == Device::cpu || (family != nullptr && project == family->cpu)) {
    return Device::cpu;
  }
  const bool has_cpu_name =
      family != nullptr && !family->gpu.empty() && !family->plain_may_use_cuda;
  const bool has_gpu =
      std::ranges::any_of(hosts, [](const Host& host) { return !host.gpus.empty(); });
  return asked == Device::gpu || (family != nullptr && project == family->gpu) ||
                 (has_gpu && !has_cpu_name)
             ? Device::gpu
             : Device::cpu;
}

bool has_recent_wheel(const FrameworkNeed& need) {
  return need.wheel && std::ranges::none_of(need.releases, [&](const Version& release) {
           return allows_version(need, release) &&
                  is_years_ahead(release, *need.wheel, need.releases);
         });
}

/// Stops at a Python that has a recent wheel, as the first nearly always does.
void look_for_wheels(FrameworkNeed& need, Request request, const PossibleEnvs& possible,
                     Planner& planner) {
  for (const CandidatePtr& listed : planner.tools().sources->candidates(need.framework->project)) {
    if (!listed->build.version.is_prerelease()) {
      need.releases.insert(listed->build.version.without_local());
    }
  }
  request.requirements = need.requirements;
  const auto is_served_with = [&](const TargetEnv& env) {
    for (const Standing& standing : planner.standings(request, env)) {
      if (standing.fits && standing.key.needs_no_compiling) {
        need.wheel = std::max(need.wheel, std::optional(standing.key.version));
      }
    }
    return has_recent_wheel(need);
  };
  if (std::ranges::any_of(possible.on_system, is_served_with) || possible.conda_root) {
    return;
  }
  const std::vector<Host>& hosts = possible.hosts.empty() ? possible.machines : possible.hosts;
  for (const NumericVersion& series : all_series(possible.version)) {
    if (is_served_with(assumed_env(hosts, series))) {
      return;
    }
  }
}

}  // namespace

bool FrameworkNeed::is_met_by(const Version& version, std::string_view variant) const {
  return (variant != "cpu") == (device == Device::gpu) && allows_version(*this, version) &&
         (!wheel || is_years_ahead(version, *wheel, releases));
}

std::string FrameworkNeed::reason() const {
  const std::string& name = requirements.front().name;
  return wheel ? fmt::format("the newest wheel of {} that fits is {}", name, wheel->str())
               : fmt::format("no wheel of {} fits", name);
}

std::optional<FrameworkNeed> need_of(const Requirement& wanted, const Request& request,
                                     const PossibleEnvs& possible, Planner& planner) {
  const std::string& project = wanted.name;
  FrameworkNeed need{.framework = conda_framework(project), .requirements = {wanted}};
  const Host& host = possible.machines.front();
  if (need.framework == nullptr || host.os != "linux" || conda_platform(host).empty() ||
      is_spoken_for(project, request, *planner.tools().sources)) {
    return std::nullopt;
  }
  for (const auto* list : {&request.requirements, &request.constraints}) {
    extend(need.requirements, filtered(*list, [&](const Requirement& requirement) {
             return family_key(requirement.name) == family_key(project) &&
                    requirement.applies(possible.markers());
           }));
  }
  need.device = device_for_project(project, request.policy.device, possible.machines);
  try {
    look_for_wheels(need, request, possible, planner);
  } catch (const Error& error) {
    // With no index in reach, a mirror may still have conda's build. The wheels' own search says
    // what went wrong.
    if (error.kind() != ErrorKind::unreachable) {
      throw;
    }
    need.is_index_out_of_reach = true;
  }
  return has_recent_wheel(need) ? std::nullopt : std::optional(std::move(need));
}

std::vector<CondaBuild> builds_for(const FrameworkNeed& need,
                                   const std::vector<CondaPackage>& listed,
                                   const std::vector<Host>& hosts, const Policy& policy) {
  std::map<std::tuple<Version, std::optional<NumericVersion>>, CondaBuild, std::greater<>> builds;
  for (const CondaPackage& package : listed) {
    CondaBuild build{version_from_conda(package.version), package.version,
                     variant_of(package.build)};
    const Build labelled{.tag = Tag::parse("py2.py3-none-any"),
                         .cuda = cuda_of_variant(build.variant),
                         .unknown = {"sass", "ptx"}};
    if (need.is_met_by(build.version, build.variant) && contains(package.build, build.variant) &&
        (!labelled.cuda ||
         judge_all(labelled, hosts, Device::gpu, policy.ignored).verdict() != Verdict::fails)) {
      builds.emplace(std::tuple(build.version, labelled.cuda), build);
    }
  }
  return mapped(builds, [](const auto& entry) { return entry.second; });
}

std::string spec_for(const CondaFramework& framework, const std::vector<CondaBuild>& builds) {
  const std::string& variant = builds.front().variant;
  const auto alike =
      filtered(builds, [&](const CondaBuild& build) { return build.variant == variant; });
  return fmt::format(
      "{} {} *{}*", framework.package,
      join(mapped(alike, [](const CondaBuild& build) { return "==" + build.spelling; }), "|"),
      variant);
}

}  // namespace tfget::inline flow
