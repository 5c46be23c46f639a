#include "client/session/node_envs.hpp"

#include "client/env/layout.hpp"
#include "client/env/receipt.hpp"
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
  return env;
}

Json node_env_json(const NodeEnv& env) {
  return Json::object(
      {{"directory", env.directory}, {"hosts", env.hosts}, {"hardware", env.hardware}});
}

/// Its interpreter cannot be asked where they are, since that may not start on this machine.
std::vector<Receipt> receipts_in(const Path& environment) {
  std::vector<Path> sites{environment / "Lib/site-packages"};
  for (const Path& root : {environment, interpreter_folder(environment)}) {
    extend(sites, mapped(list_folder(root / "lib"),
                         [](const Path& folder) { return folder / "site-packages"; }));
  }
  std::vector<Receipt> receipts;
  for (const Path& site : sites) {
    for (const Path& info : is_folder(site) ? list_folder(site) : std::vector<Path>()) {
      if (info.extension() == ".dist-info" && is_file(info / receipt_name)) {
        receipts.push_back(Receipt::read(info / receipt_name));
      }
    }
  }
  return receipts;
}

struct NodeFit {
  /// Empty if it would run.
  std::string refusal;
  bool uses_gpu = false;
  bool has_no_cost = true;
  std::size_t instruction_sets = 0;
};

NodeFit fit_of(const Path& environment, const Host& host) {
  NodeFit fit{is_folder(environment) ? "" : "it is missing"};
  for (Receipt& receipt : receipts_in(environment)) {
    // The environment has its own Python and libraries.
    receipt.ignored.insert({Cause::python, Cause::library, Cause::library_version, Cause::glibcxx});
    const Judgement judgement = judge_all(receipt.build, {host}, receipt.device, receipt.ignored);
    if (const Finding* failure = find_by(judgement.findings, Verdict::fails, &Finding::effect)) {
      fit.refusal = fmt::format("{} {}", receipt.build.title(), failure->message);
    }
    fit.uses_gpu = fit.uses_gpu || receipt.device == Device::gpu;
    fit.has_no_cost = fit.has_no_cost && judgement.verdict() == Verdict::works;
    fit.instruction_sets += receipt.build.isa.size();
  }
  return fit;
}

}  // namespace

NodeEnv NodeEnv::of(std::string directory, const std::vector<Host>& hosts) {
  return {std::move(directory), mapped(hosts, &Host::name),
          to_set(mapped(hosts, [](const Host& host) { return hardware_of(host); }))};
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

Path env_for_node(const Path& root, const Host& host, Reporter& reporter) {
  std::vector<NodeEnv> envs = read_node_envs(root);
  const auto is_own = [&](const NodeEnv& env) { return includes(env.hosts, host.name); };
  std::ranges::stable_partition(envs, is_own);
  std::map<std::tuple<bool, bool, bool, std::size_t>, const NodeEnv*> fitting;
  Strings refusals;
  std::string gpu_refusal;
  for (const NodeEnv& env : envs) {
    const NodeFit fit = fit_of(root / env.directory, host);
    if (!fit.refusal.empty()) {
      refusals.push_back(fmt::format("{}: {}", env.directory, fit.refusal));
      gpu_refusal = fit.uses_gpu && gpu_refusal.empty() ? refusals.back() : gpu_refusal;
      continue;
    }
    fitting.emplace(std::tuple(fit.uses_gpu, env.hardware.contains(hardware_of(host)),
                               fit.has_no_cost, fit.instruction_sets),
                    &env);
    if (is_own(env)) {
      break;
    }
  }
  if (fitting.empty()) {
    throw Error(
        ErrorKind::no_fit,
        fmt::format("none of the environments in {} would run on this machine", root.string()),
        "install with --per-host again, with this machine among the hosts", refusals);
  }
  const auto& [merit, best] = *fitting.rbegin();
  if (!std::get<0>(merit) && !gpu_refusal.empty() && (!host.gpus.empty() || host.gpu_problem)) {
    reporter.warn(
        fmt::format("using {}, which is for the CPU, and not {}", best->directory, gpu_refusal));
  } else if (envs.size() > 1) {
    reporter.note(fmt::format("using {}, of the {} environments in {}", best->directory,
                              envs.size(), root.string()));
  }
  return root / best->directory;
}

}  // namespace tfget::inline session
