#include "client/session/destinations.hpp"

#include <algorithm>

#include "client/host/detect.hpp"
#include "client/host/libraries.hpp"
#include "client/host/platform.hpp"
#include "client/install/environment_writer.hpp"
#include "schema/base/files.hpp"
#include "schema/model/hand_written.hpp"

namespace tfget::inline session {
namespace {

std::vector<Host> running(std::vector<Host> hosts, const Python& python, bool local,
                          const ProbeCache& probe_cache) {
  for (Host& host : hosts) {
    host = local ? local_host_for(std::move(host), python, probe_cache)
                 : with_python(std::move(host), python);
  }
  return hosts;
}

/// A host that has an interpreter at the same path runs its own.
TargetEnv with_python_needs(TargetEnv env) {
  const Python& python = env.python.value();
  const auto has_its_own = [&](const Host& host) {
    return std::ranges::any_of(host.interpreters, [&](const Interpreter& own) {
      return real_path(own.path) == real_path(python.interpreter.path);
    });
  };
  if (!std::ranges::all_of(env.hosts, has_its_own)) {
    env.python_glibc = glibc_needed_by(python);
  }
  return env;
}

/// Of `pythons`, which must not be empty.
const Python& nearest_to(const NumericVersion& wanted, const std::vector<Python>& pythons) {
  return *std::ranges::min_element(pythons, {}, [&](const Python& python) {
    const NumericVersion& version = python.interpreter.version;
    return std::pair(version[0] != wanted[0],
                     std::max(version[1], wanted[1]) - std::min(version[1], wanted[1]));
  });
}

}  // namespace

std::vector<TargetEnv> described_envs(const std::vector<Host>& hosts,
                                      const std::vector<Python>& here) {
  const auto interpreters =
      hosts.size() == 1 ? described_pythons(hosts.front()) : std::vector<Interpreter>();
  std::vector<TargetEnv> envs(std::max<std::size_t>(interpreters.size(), 1), {hosts});
  for (std::size_t i = 0; i < envs.size(); ++i) {
    Host& host = envs[i].hosts.front();
    if (!interpreters.empty()) {
      host.python = interpreters[i].version;
      host.python_abi = interpreters[i].abi;
    }
    // A like interpreter here tells the rest of the version, and can build that host's sdists.
    if (host.python && !here.empty()) {
      const Python& nearest = nearest_to(*host.python, here);
      const bool alike = !is_foreign(host) && !(host.libc && host.libc->family == "musl") &&
                         nearest.interpreter.version.major_minor() == host.python->major_minor();
      (alike ? envs[i].python : envs[i].stand_in) = nearest;
    }
    Host exact = host;
    if (envs[i].python && host.python->size() < 3) {
      exact.python = envs[i].python->interpreter.version;
    }
    envs[i].markers = markers_of(exact);
  }
  return envs;
}

std::vector<Path> HostOptions::paths() const {
  std::vector<Path> all;
  for (const Path path : files) {
    const auto found = is_folder(path)
                           ? filtered(list_folder(path),
                                      [](const Path& each) { return each.extension() == ".json"; })
                           : std::vector{path};
    if (found.empty()) {
      throw Error(ErrorKind::usage, fmt::format("{} contains no .json file", path.string()),
                  "`tfget host --json` writes one for each machine");
    }
    extend(all, found);
  }
  return all;
}

std::vector<Host> HostOptions::hosts(const Config& config) const {
  std::vector<Host> all;
  for (const Path& file : paths()) {
    const Json json = read_json(file);
    all.emplace_back(read_written_host(json.view())).name = file.stem().string();
  }
  for (const auto& [name, host] : given) {
    all.emplace_back(host).name = name;
  }
  if (all.empty()) {
    all.push_back(config.local_host());
  }
  for (Host& host : all) {
    if (!gpus.empty()) {
      std::vector<ComputeCapability> capabilities;
      std::ranges::transform(split(gpus, ','), std::back_inserter(capabilities),
                             ComputeCapability::parse);
      host = with_gpus(std::move(host), capabilities);
    }
    if (!driver.empty() && host.gpus.empty()) {
      fail(ErrorKind::usage, "--driver needs --gpu on a host without a GPU");
    }
    if (!driver.empty()) {
      host = with_driver(std::move(host), NumericVersion::parse(driver));
    }
  }
  return all;
}

bool is_foreign(const Host& host) {
  return (!host.os.empty() && host.os != own_os()) ||
         (!host.arch.empty() && host.arch != own_arch());
}

Host this_machine(const Config& config) {
  const auto& pythons = config.pythons();
  Host host =
      pythons.empty() ? config.local_host() : with_python(config.local_host(), pythons.front());
  for (const Python& python : pythons) {
    host.interpreters.push_back(python.interpreter);
  }
  return host;
}

Judgement judge_on_best(const Build& build, const std::vector<TargetEnv>& envs, Device device) {
  std::vector<Judgement> judgements;
  judgements.reserve(envs.size());
  for (const TargetEnv& env : envs) {
    judgements.push_back(judge_all(with_supplied(build, env.provides, {}), env.hosts, device, {}));
  }
  return *std::ranges::min_element(judgements, {}, [](const Judgement& judgement) {
    return std::pair(judgement.verdict(),
                     std::ranges::count(judgement.findings, Verdict::fails, &Finding::effect));
  });
}

std::vector<TargetEnv> envs_for(const Target& target, bool target_named, const HostOptions& options,
                                Purpose purpose) {
  const std::vector<Host> hosts = options.hosts(target.config());
  const bool local = options.is_local();
  const auto described = [&] {
    return described_envs(hosts,
                          purpose == Purpose::plan ? target.base_pythons() : std::vector<Python>());
  };
  for (const Host& host : hosts) {
    if (is_foreign(host) && purpose == Purpose::install) {
      throw Error(ErrorKind::usage,
                  fmt::format("an environment on {} {} cannot serve a host that is {} {}", own_os(),
                              own_arch(), host.os, host.arch),
                  "`tfget resolve` or --dry-run shows what that host would get");
    }
  }
  if (!local && purpose != Purpose::install && !target_named) {
    return described();
  }
  const auto judged = [&](TargetEnv env) {
    // This machine's Python lends such a host its version, and nothing else.
    if (is_foreign(hosts.front())) {
      env.markers = markers_of(env.hosts.front());
      env.stand_in = std::exchange(env.python, std::nullopt);
    }
    return local || !env.python ? std::move(env) : with_python_needs(std::move(env));
  };
  if (const Environment* environment = target.environment()) {
    return {judged(environment->env(
        running(hosts, environment->python(), local, target.config().probe_cache)))};
  }

  std::vector<Python> pythons = target.base_pythons();
  const auto wanted = local ? std::vector<Interpreter>() : described_pythons(hosts.front());
  const auto is_wanted = [&](const Python& python) {
    return std::ranges::any_of(wanted, [&](const Interpreter& other) {
      return other.version.major_minor() == python.interpreter.version.major_minor();
    });
  };
  if (std::ranges::any_of(pythons, is_wanted)) {
    std::erase_if(pythons, std::not_fn(is_wanted));
  } else if (!wanted.empty() && purpose != Purpose::install) {
    return described();
  }
  if (pythons.empty() && purpose != Purpose::install) {
    return {{hosts, markers_of(hosts.front())}};
  }
  if (pythons.empty()) {
    throw NoPython(ErrorKind::no_fit, "no Python was found on PATH, or from pyenv, conda or uv",
                   "install one, or name one with --python");
  }
  std::vector<TargetEnv> envs;
  std::set<std::string> abis;
  for (const Python& python : pythons) {
    if (abis.insert(python.interpreter.abi).second) {
      envs.push_back(judged({running(hosts, python, local, target.config().probe_cache),
                             python.markers, python, seeds_of(python)}));
    }
  }
  return envs;
}

}  // namespace tfget::inline session
