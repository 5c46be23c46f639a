#include "client/session/node_envs.hpp"

#include "client/lock/offer.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline session {
namespace {

constexpr std::string_view node_envs_file = "tfget-envs.json";

NodeEnv node_env_from(const JsonView& json) {
  NodeEnv env{json["directory"].str(), json["hosts"].strings(), to_set(json["hardware"].strings())};
  if (env.directory.empty() || env.directory.front() == '.' || !is_made_of(env.directory, "._-")) {
    json["directory"].reject("must be the name of a directory beside this file");
  }
  for (const JsonView& need : json["needs"].items()) {
    env.needs.emplace_back(Build::from_json(need["build"]), parse_device(need["device"].str()));
  }
  return env;
}

Json node_env_json(const NodeEnv& env) {
  const auto need_json = [](const auto& need) {
    return Json::object({{"build", need.first.to_json()}, {"device", to_string(need.second)}});
  };
  return Json::object({{"directory", env.directory},
                       {"hosts", env.hosts},
                       {"hardware", env.hardware},
                       {"needs", Json::array(env.needs, need_json)}});
}

/// The worst of its packages' judgements. The environment has its own Python and libraries.
Judgement judge_node_env(const NodeEnv& env, const Host& host) {
  Judgement worst;
  for (const auto& [build, device] : env.needs) {
    const Judgement judgement =
        judge_all(build, {host}, device,
                  {Cause::python, Cause::library, Cause::library_version, Cause::glibcxx});
    worst = judgement.verdict() > worst.verdict() ? judgement : worst;
  }
  return worst;
}

bool uses_gpu(const NodeEnv& env) {
  return includes(env.needs, Device::gpu, &std::pair<Build, Device>::second);
}

}  // namespace

NodeEnv NodeEnv::of(std::string directory, const std::vector<Host>& hosts, const Plan& plan) {
  NodeEnv env{std::move(directory), mapped(hosts, &Host::name),
              to_set(mapped(hosts, [](const Host& host) { return hardware_of(host); }))};
  for (const Step& step : plan.steps) {
    if (Build build = step.candidate->build; !build.tag.is_pure() || build.uses_cuda()) {
      build.requires_dist.clear();
      build.provides.clear();
      build.evidence.clear();
      env.needs.emplace_back(std::move(build), step.device);
    }
  }
  return env;
}

bool has_node_envs(const Path& root) {
  return is_file(root / node_envs_file);
}

std::vector<NodeEnv> read_node_envs(const Path& root) {
  if (!has_node_envs(root)) {
    return {};
  }
  const Json json = read_json(root / node_envs_file, limits::metadata_file);
  json.view().expect_format(1);
  return mapped(json.view()["environments"].items(), node_env_from);
}

void write_node_envs(const Path& root, const std::vector<NodeEnv>& envs) {
  write_file(
      root / node_envs_file,
      Json::object({{"format", 1}, {"environments", Json::array(envs, node_env_json)}}).pretty());
}

const NodeEnv& env_for_node(const std::vector<NodeEnv>& envs, const Host& host,
                            Reporter& reporter) {
  std::map<std::tuple<bool, bool, bool, bool, std::size_t>, const NodeEnv*> fitting;
  Strings refusals;
  std::string gpu_refusal;
  for (const NodeEnv& env : envs) {
    const Judgement judgement = judge_node_env(env, host);
    if (judgement.verdict() == Verdict::fails) {
      refusals.push_back(fmt::format(
          "{}: {}", env.directory,
          std::ranges::find(judgement.findings, Verdict::fails, &Finding::effect)->message));
      gpu_refusal = uses_gpu(env) && (gpu_refusal.empty() || includes(env.hosts, host.name))
                        ? refusals.back()
                        : gpu_refusal;
      continue;
    }
    std::size_t instruction_sets = 0;
    for (const auto& [build, device] : env.needs) {
      instruction_sets += build.isa.size();
    }
    fitting.emplace(std::tuple(includes(env.hosts, host.name), uses_gpu(env),
                               env.hardware.contains(hardware_of(host)),
                               judgement.verdict() == Verdict::works, instruction_sets),
                    &env);
  }
  if (fitting.empty()) {
    throw Error(ErrorKind::no_fit, "none of the environments here would run on this machine",
                "install with --per-host again, with this machine among the hosts", refusals);
  }
  const NodeEnv& best = *fitting.rbegin()->second;
  if (!uses_gpu(best) && !gpu_refusal.empty() && (!host.gpus.empty() || host.gpu_problem) &&
      !includes(best.hosts, host.name)) {
    reporter.warn(
        fmt::format("using {}, which is for the CPU, and not {}", best.directory, gpu_refusal));
  }
  return best;
}

}  // namespace tfget::inline session
