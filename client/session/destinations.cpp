#include "client/session/destinations.hpp"

#include <algorithm>

#include "client/host/detect.hpp"
#include "client/host/libraries.hpp"
#include "client/host/platform.hpp"
#include "client/install/environment_writer.hpp"
#include "schema/base/files.hpp"
#include "schema/model/hand_written.hpp"

namespace tfget {
namespace {

std::vector<Host> running(std::vector<Host> hosts, const Python& python, bool local,
                          const Memos& memos) {
  for (Host& host : hosts) {
    host = local ? local_host_for(std::move(host), python, memos)
                 : with_python(std::move(host), python);
  }
  return hosts;
}

/// A host that has an interpreter at the same path runs its own.
Destination with_python_needs(Destination destination) {
  const Python& python = destination.python.value();
  const auto has_its_own = [&](const Host& host) {
    return std::ranges::any_of(host.interpreters, [&](const Interpreter& own) {
      return real_path(own.path) == real_path(python.interpreter.path);
    });
  };
  if (!std::ranges::all_of(destination.hosts, has_its_own)) {
    destination.python_glibc = glibc_needed_by(python);
  }
  return destination;
}

bool is_foreign(const Host& host) {
  return (!host.os.empty() && host.os != own_os()) ||
         (!host.arch.empty() && host.arch != own_arch());
}

/// Of `pythons`, which must not be empty.
const Python& nearest_to(const Dotted& wanted, const std::vector<Python>& pythons) {
  return *std::ranges::min_element(pythons, {}, [&](const Python& python) {
    const Dotted& version = python.interpreter.version;
    return std::pair(version[0] != wanted[0],
                     std::max(version[1], wanted[1]) - std::min(version[1], wanted[1]));
  });
}

}  // namespace

std::vector<Destination> described_destinations(const std::vector<Host>& hosts,
                                                const std::vector<Python>& here) {
  const auto interpreters =
      hosts.size() == 1 ? described_pythons(hosts.front()) : std::vector<Interpreter>();
  std::vector<Destination> destinations(std::max<std::size_t>(interpreters.size(), 1), {hosts});
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    Host& host = destinations[i].hosts.front();
    if (!interpreters.empty()) {
      host.python = interpreters[i].version;
      host.python_abi = interpreters[i].abi;
    }
    // A like interpreter here tells the rest of the version, and can build that host's sdists.
    if (host.python && !here.empty()) {
      const Python& nearest = nearest_to(*host.python, here);
      const bool alike = !is_foreign(host) && !(host.libc && host.libc->family == "musl") &&
                         nearest.interpreter.version.major_minor() == host.python->major_minor();
      (alike ? destinations[i].python : destinations[i].stand_in) = nearest;
    }
    Host exact = host;
    if (destinations[i].python && host.python->size() < 3) {
      exact.python = destinations[i].python->interpreter.version;
    }
    destinations[i].markers = markers_of(exact);
  }
  return destinations;
}

std::vector<Host> HostOptions::hosts(const Config& config) const {
  std::vector<Host> all;
  for (const auto& file : files) {
    const Json json = read_json(file);
    all.emplace_back(read_written_host(json.view())).name = Path(file).stem().string();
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
      host = with_driver(std::move(host), Dotted::parse(driver));
    }
  }
  return all;
}

Judgement judge_on_best(const Build& build, const std::vector<Destination>& destinations,
                        Device device) {
  std::vector<Judgement> judgements;
  judgements.reserve(destinations.size());
  for (const Destination& destination : destinations) {
    judgements.push_back(
        judge_all(with_supplied(build, destination.supplies, {}), destination.hosts, device, {}));
  }
  return *std::ranges::min_element(judgements, {}, [](const Judgement& judgement) {
    return std::pair(judgement.verdict(),
                     std::ranges::count(judgement.findings, Verdict::fails, &Finding::effect));
  });
}

std::vector<Destination> destinations_for(const Target& target, bool target_named,
                                          const HostOptions& options, Purpose purpose) {
  const std::vector<Host> hosts = options.hosts(target.config());
  const bool local = options.is_local();
  const auto described = [&] {
    return described_destinations(
        hosts, purpose == Purpose::plan ? target.base_pythons() : std::vector<Python>());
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
  const auto judged = [&](Destination destination) {
    return local ? std::move(destination) : with_python_needs(std::move(destination));
  };
  if (const Environment* environment = target.environment()) {
    return {judged(environment->destination(
        running(hosts, environment->python(), local, target.config().memos)))};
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
  std::vector<Destination> destinations;
  std::set<std::string> abis;
  for (const Python& python : pythons) {
    if (abis.insert(python.interpreter.abi).second) {
      destinations.push_back(judged({running(hosts, python, local, target.config().memos),
                                     python.markers, python, seeds_of(python)}));
    }
  }
  return destinations;
}

}  // namespace tfget
