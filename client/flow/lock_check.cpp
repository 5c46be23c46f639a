#include "client/flow/lock_check.hpp"

#include "client/flow/host_plans.hpp"
#include "client/lock/lock.hpp"
#include "client/lock/uv_lock.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
namespace {

/// pip and uv go by a wheel's tag, and install it whatever its binaries need.
const Strings& unseen_by_other_tools() {
  static const Strings causes =
      mapped(std::array{Cause::glibcxx, Cause::isa, Cause::no_gpu, Cause::driver, Cause::gpu_arch,
                        Cause::library, Cause::library_version, Cause::jit, Cause::link},
             [](Cause cause) { return std::string(to_string(cause)); });
  return causes;
}

/// The environment as it would be once `plan` is carried out.
TargetEnv as_installed(const Plan& plan) {
  TargetEnv env = plan.env;
  for (const auto& [key, candidate] : plan.outcome()) {
    Candidate installed = *candidate;
    installed.as_listed = nullptr;
    installed.installed_trust = candidate->trust();
    installed.origin = Origin::installed;
    env.installed[key] = shared(std::move(installed));
  }
  return env;
}

Strings unpinned_in(const Plan& plan, const Request& request) {
  Strings titles;
  for (const Step& step : request.lock_file ? std::vector<Step>() : plan.steps) {
    const auto pins_it = [&](const Requirement& each) {
      return family_key(each.name) == family_key(step.candidate->build.name) &&
             each.specifiers.is_exact();
    };
    if (std::ranges::none_of(request.requirements, pins_it) &&
        std::ranges::none_of(request.constraints, pins_it)) {
      titles.push_back(step.candidate->build.title());
    }
  }
  return titles;
}

LockVerdict verdict_for(const std::shared_ptr<Session>& session, const UserRequirements& wanted,
                        const HostOptions& host, const std::string& python) {
  LockVerdict verdict{.host = host.given.empty() ? "local" : host.given.front().first,
                      .session = session};
  Request request;
  const auto remember = [&](const std::string&, Request& asked, std::vector<TargetEnv>&) {
    request = asked;
  };
  Plan plan;
  try {
    plan = plan_for_hosts(*session, wanted, host,
                          {.depth = PlanDepth::full, .python = python, .adjust = remember})
               .front()
               .plan;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit) {
      throw;
    }
    verdict.refusal = error;
    return verdict;
  }
  verdict.examination = examine(plan, request.policy.device);
  verdict.unpinned = unpinned_in(plan, request);
  if (verdict.fails()) {
    Session& own = session->for_host(plan.env.hosts.front(), plan.env.markers);
    Planner planner(own.sources(), own.downloader());
    Request base{.policy = request.policy};
    base.policy.ignored.clear();
    base.policy.require_hashes = false;
    verdict.search = find_mend(verdict.examination, as_installed(plan), std::move(base), planner);
  }
  return verdict;
}

}  // namespace

bool is_list_of_packages(const Path& path) {
  return includes(Literals{".txt", ".in", ".toml", ".lock", ".yml", ".yaml"},
                  lower(path.extension().string()));
}

std::vector<LockVerdict> check_lock(const Config& config, ChoiceOptions options,
                                    const HostOptions& hosts, const std::string& python) {
  const Path path = options.requirement_files.front();
  const bool is_ours = is_lock_file(path) && !is_uv_lock(path) && !Lock::read(path).hosts.empty();
  options.ignored =
      is_ours ? Strings{std::string(to_string(Cause::link))} : unseen_by_other_tools();
  options.no_runtime = !is_ours;
  options.leaves_out_sources = true;
  Config chosen = config;
  chosen.only_named_sources = !is_ours;
  const auto wanted = UserRequirements::read(std::move(options), chosen);
  const auto session = std::make_shared<Session>(chosen, wanted.file);
  if (hosts.is_local()) {
    return {verdict_for(session, wanted, hosts, python)};
  }
  return mapped(hosts.hosts(chosen), [&](const Host& host) {
    return verdict_for(session, wanted, {.given = {{host.name, host}}}, python);
  });
}

}  // namespace tfget::inline flow
