#include "client/flow/possible_envs.hpp"

#include "client/host/detect.hpp"
#include "client/interpreter/conda_environment.hpp"
#include "client/interpreter/series.hpp"

namespace tfget::inline flow {

PossibleEnvs with_pythons_that_start(PossibleEnvs possible, const Policy& policy) {
  Strings reasons;
  std::erase_if(possible.on_system, [&](const TargetEnv& env) {
    if (!env.python_glibc) {
      return false;
    }
    const Build python{.tag = Tag::parse("py2.py3-none-any"), .glibc = env.python_glibc};
    const Judgement judgement = judge_all(python, env.hosts, Device::cpu, policy.ignored);
    if (judgement.verdict() != Verdict::fails) {
      return false;
    }
    reasons.push_back(fmt::format("{}: {}", env.python.value().interpreter.path,
                                  judgement.findings.front().message));
    return true;
  });
  if (possible.on_system.empty() && !reasons.empty()) {
    possible.lack =
        Error(ErrorKind::no_fit, "this machine's Python would not start on that host",
              "name a new directory with --env and leave out --python, and tfget provides "
              "a Python that does",
              reasons);
  }
  return possible;
}

bool allows_series(const Specifiers& pythons, const NumericVersion& series) {
  return pythons.contains(Version::parse(series.major_minor().str())) ||
         pythons.contains(Version::parse(series.major_minor().str() + ".99"));
}

PossibleEnvs with_allowed_pythons(PossibleEnvs possible, const Request& request) {
  Strings refused;
  std::erase_if(possible.on_system, [&](const TargetEnv& env) {
    const auto& python = env.hosts.front().python;
    const bool is_allowed =
        !python ||
        (python->size() < 3 ? allows_series(request.requires_python, *python)
                            : request.requires_python.contains(Version::parse(python->str())));
    if (!is_allowed) {
      refused.push_back(python->str());
    }
    return !is_allowed;
  });
  if (possible.on_system.empty() && !refused.empty()) {
    possible.lack =
        Error(ErrorKind::no_fit,
              fmt::format("{} asks for Python {}, not {}", request.python_limited_by,
                          request.requires_python.str(), join(refused, " or ")),
              "name a new directory with --env and leave out --python, and tfget provides "
              "a Python that fits");
  }
  return possible;
}

MarkerEnvironment PossibleEnvs::markers() const {
  if (!on_system.empty()) {
    return on_system.front().markers;
  }
  return version ? assumed_env(machines, *version).markers : markers_of(machines.front());
}

PossibleEnvs possible_envs_for(const Target& target, bool target_named, const HostOptions& options,
                               Purpose purpose) {
  PossibleEnvs possible{.version = target.missing_python(),
                        .is_here = options.is_local() || purpose == Purpose::install,
                        .is_local = options.is_local(),
                        .machines = options.hosts(target.config()),
                        .prefix = target.prefix()};
  if (possible.prefix != nullptr) {
    return possible;
  }
  try {
    possible.on_system = envs_for(target, target_named, options, purpose);
  } catch (const NoPython& lack) {
    possible.lack = lack;
  }
  const bool is_new = target.environment() == nullptr || (!possible.is_here && !target_named);
  // This machine's copy of a version may not start on the described hosts.
  const bool may_be_provided =
      !possible.is_local && (target_named || possible.is_here) && target.named_version();
  possible.version = is_new && may_be_provided ? target.named_version() : possible.version;
  if (is_new && (!target.has_named_python() || may_be_provided)) {
    possible.hosts = possible.on_system.empty() || possible.is_local || possible.is_here
                         ? possible.machines
                         : possible.on_system.front().hosts;
    possible.is_assumed = !possible.lack && possible.is_local && target.config().pythons().empty();
  }
  if (!is_new && !possible.on_system.empty() && conda_python_in(target.root())) {
    possible.conda_root = target.root();
  }
  return possible;
}

}  // namespace tfget::inline flow
