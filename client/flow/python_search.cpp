#include "client/flow/python_search.hpp"

#include <algorithm>
#include <utility>

#include "client/host/detect.hpp"
#include "client/install/environment_writer.hpp"
#include "client/interpreter/series.hpp"
#include "client/interpreter/use.hpp"
#include "client/lock/locked_planner.hpp"
#include "client/lock/locked_python.hpp"

namespace tfget::inline flow {
namespace {

bool is_served_by(const LockedPlanner& locked, const Policy& policy, const TargetEnv& env) {
  const std::vector envs{env};
  return why_no_offer(locked.lock(), locked.parts(), policy, env).empty() &&
         offers_of(locked.lock(), locked.parts(), policy, envs).front().refusals.refused.empty();
}

/// Such a Python loads its own C++ library in place of the host's.
bool brings_cpp_library(const ManagedPython& managed) {
  return std::ranges::any_of(managed.parts, [](const CandidatePtr& part) {
    return part->build.name.starts_with(fmt::format("{}libstdcxx", interpreter_prefix));
  });
}

}  // namespace

PythonSearch::PythonSearch(Session& session, Planner& planner, const Request& request,
                           const PossibleEnvs& possible)
    : m_session(&session),
      m_planner(&planner),
      m_request(&request),
      m_possible(&possible),
      m_locked(dynamic_cast<const LockedPlanner*>(request.lock_file.get())),
      m_finder(session.sources(), request.policy, possible.hosts) {}

bool PythonSearch::is_on_system(const NumericVersion& series) const {
  return !m_possible->is_assumed &&
         std::ranges::any_of(m_possible->on_system, [&](const TargetEnv& env) {
           const Host& host = env.hosts.front();
           return host.python && host.python->major_minor() == series.major_minor() &&
                  (host.python_abi.empty() || host.python_abi == usual_abi(series, host.os));
         });
}

std::vector<NumericVersion> PythonSearch::ranked(const std::optional<Selection>& rejected) {
  // What a lock has comes first, then what a described host has, and among equals, what is signed.
  std::multimap<std::tuple<bool, bool, std::vector<Standing>, bool>, NumericVersion, std::greater<>>
      scored;
  for (const NumericVersion& series : all_series(m_possible->version)) {
    const TargetEnv env = assumed_env(m_possible->hosts, series);
    if (is_on_system(series) ||
        (m_locked != nullptr ? !is_served_by(*m_locked, m_request->policy, env)
                             : rejected && !would_mend(*rejected, env))) {
      continue;
    }
    const auto standings =
        m_locked != nullptr ? std::vector<Standing>() : m_planner->standings(*m_request, env);
    if (std::ranges::all_of(standings, &Standing::fits)) {
      const auto& own = m_possible->hosts.front().python;
      const bool is_hosts_own =
          !m_possible->is_local && own && own->major_minor() == series.major_minor() &&
          std::ranges::all_of(standings,
                              [](const Standing& each) { return each.key.needs_no_compiling; });
      scored.emplace(std::tuple(in_lock(series).has_value(), is_hosts_own, standings,
                                m_finder.in_registries(series).has_value()),
                     series);
    }
  }
  const auto best_first = std::views::values(scored);
  return {best_first.begin(), best_first.end()};
}

bool PythonSearch::needs_it_to_plan() {
  return m_session->config().pythons().empty();
}

std::vector<NumericVersion> PythonSearch::serving(const std::optional<Selection>& rejected) {
  try {
    return ranked(rejected);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable || !needs_it_to_plan()) {
      throw;
    }
    // Only a pip knows the default index, and any Python brings one.
    for (const NumericVersion& series : all_series(m_possible->version)) {
      if (const auto managed = find(series)) {
        running(*managed);
        return ranked(rejected);
      }
    }
    if (m_possible->lack) {
      return {};
    }
    throw;
  }
}

const Lock* PythonSearch::known_lock() const {
  return m_locked != nullptr ? &m_locked->lock() : m_possible->earlier;
}

std::optional<ManagedPython> PythonSearch::in_lock(const NumericVersion& version) const {
  const Lock* lock = known_lock();
  auto locked = lock != nullptr ? python_in_lock(*lock, assumed_env(m_possible->hosts, version),
                                                 m_possible->host_name)
                                : std::nullopt;
  return locked && is_release_of(locked->version(), version) ? locked : std::nullopt;
}

std::optional<ManagedPython> PythonSearch::from_lock(const ManagedPython& locked) {
  Finder finder(m_session->sources(), [&](const LockedSigner& signer) -> const RegistryReader& {
    return m_session->registry_at(signer.registry, signer.root);
  });
  try {
    ManagedPython found = found_again(locked, *known_lock(), finder, m_request->policy);
    if (!found.python().listed) {
      m_session->config().trust().refuse_if_pinned(std::string(interpreter_name));
    }
    return found;
  } catch (const Error& error) {
    // A lock that is being replaced only states a preference.
    if (m_locked != nullptr || error.kind() == ErrorKind::interrupted) {
      throw;
    }
    return std::nullopt;
  }
}

std::optional<ManagedPython> PythonSearch::find(const NumericVersion& version) {
  if (!m_request->policy.runtimes) {
    return std::nullopt;
  }
  const auto locked = in_lock(version);
  auto found = locked ? from_lock(*locked) : std::nullopt;
  found = found ? found : m_finder.in_registries(version);
  try {
    return found ? found : m_finder.through_conda(version);
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::unreachable
        ? error.within("no installed Python will do, so tfget looked for one to download")
        : error;
  }
}

std::vector<ManagedPython> PythonSearch::locked_with_frameworks() {
  const Lock* lock = known_lock();
  std::vector<ManagedPython> found;
  for (const ManagedPython& locked :
       lock != nullptr ? frameworks_in_lock(*lock, m_possible->hosts, m_possible->host_name)
                       : std::vector<ManagedPython>()) {
    if (auto again = from_lock(locked)) {
      found.push_back(std::move(*again));
    }
  }
  return found;
}

TargetEnv PythonSearch::described_with(const ManagedPython& managed) {
  TargetEnv env =
      described_envs(assuming(m_possible->hosts, managed.version()), m_session->config().pythons())
          .front();
  if (env.python) {
    env.stand_in = std::exchange(env.python, std::nullopt);
  }
  env.interpreter = managed;
  return env;
}

TargetEnv PythonSearch::running(ManagedPython managed) {
  const Host& here = m_session->config().local_host();
  if (!m_possible->is_here && !runs_on(managed, {here})) {
    return described_with(managed);
  }
  if (!managed.python().unpacked) {
    m_session->reporter().note(fmt::format("no installed Python will do; getting Python {} ({})",
                                           managed.version().str(), human_size(managed.size())));
  }
  const Python python = python_in_cache(managed, m_session->downloader(),
                                        m_session->config().cache(), m_session->reporter());
  const Host with_it = local_host_for(here, python);
  std::vector<Host> hosts = assuming(m_possible->hosts, python.interpreter.version);
  for (Host& host : hosts) {
    host = m_possible->is_local ? local_host_for(std::move(host), python)
                                : with_python(std::move(host), python);
    if (brings_cpp_library(managed)) {
      host.glibcxx = with_it.glibcxx;
      host.unknown.erase("glibcxx");
    }
  }
  return {.hosts = hosts,
          .markers = m_possible->is_here ? python.markers : markers_of(hosts.front()),
          .python = python,
          .installed = seeds_of(python),
          .interpreter = std::move(managed)};
}

Strings PythonSearch::reasons(const std::vector<NumericVersion>& serving) const {
  Strings lines{serving.empty() || m_possible->version
                    ? "tfget could not provide a Python:"
                    : series_text(serving) + " would do, but none could be provided:"};
  for (const std::string& reason :
       m_request->policy.runtimes ? m_finder.reasons() : Strings{"--no-runtime was given"}) {
    lines.push_back("  " + reason);
  }
  return lines;
}

std::string PythonSearch::hint() const {
  return m_request->policy.runtimes ? m_finder.hint()
                                    : "install that Python, or leave out --no-runtime";
}

}  // namespace tfget::inline flow
