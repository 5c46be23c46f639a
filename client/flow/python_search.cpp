#include "client/flow/python_search.hpp"

#include <algorithm>
#include <utility>

#include "client/host/detect.hpp"
#include "client/install/environment_writer.hpp"
#include "client/interpreter/series.hpp"
#include "client/interpreter/use.hpp"
#include "client/lock/locked_planner.hpp"
#include "client/lock/locked_python.hpp"
#include "client/lock/view.hpp"

namespace tfget {
namespace {

bool is_served_by(const LockedPlanner& locked, const Policy& policy,
                  const Destination& destination) {
  const std::vector destinations{destination};
  return why_not_for(locked.lock(), destination.markers, locked.parts()).empty() &&
         offers_of(locked.lock(), locked.parts(), policy, destinations)
             .front()
             .refusals.refused.empty();
}

/// Such a Python loads its own C++ library in place of the host's.
bool brings_cpp_library(const ProvidedPython& provided) {
  return std::ranges::any_of(provided.parts, [](const CandidatePtr& part) {
    return part->build.name.starts_with(fmt::format("{}libstdcxx", interpreter_prefix));
  });
}

}  // namespace

PythonSearch::PythonSearch(Session& session, Planner& planner, const Request& request,
                           const Places& places)
    : m_session(&session),
      m_planner(&planner),
      m_request(&request),
      m_places(&places),
      m_locked(dynamic_cast<const LockedPlanner*>(request.preset.get())),
      m_finder(session.sources(), request.policy, places.hosts) {}

bool PythonSearch::is_at_hand(const Dotted& series) const {
  return !m_places->is_supposed &&
         std::ranges::any_of(m_places->at_hand, [&](const Destination& destination) {
           const Host& host = destination.hosts.front();
           return host.python && host.python->major_minor() == series.major_minor() &&
                  (host.python_abi.empty() || host.python_abi == usual_abi(series, host.os));
         });
}

std::vector<Dotted> PythonSearch::ranked(const std::optional<Selection>& losers) {
  // What a lock has comes first, and among equals, what is signed.
  std::multimap<std::tuple<bool, std::vector<Standing>, bool>, Dotted, std::greater<>> scored;
  for (const Dotted& series : all_series(m_places->version)) {
    const Destination destination = supposed_destination(m_places->hosts, series);
    if (is_at_hand(series) ||
        (m_locked != nullptr ? !is_served_by(*m_locked, m_request->policy, destination)
                             : losers && !would_mend(*losers, destination))) {
      continue;
    }
    const auto standings = m_locked != nullptr ? std::vector<Standing>()
                                               : m_planner->standings(*m_request, destination);
    if (std::ranges::all_of(standings, &Standing::fits)) {
      scored.emplace(std::tuple(in_lock(series).has_value(), standings,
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

std::vector<Dotted> PythonSearch::serving(const std::optional<Selection>& losers) {
  try {
    return ranked(losers);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable || !needs_it_to_plan()) {
      throw;
    }
    // Only a pip knows the default index, and any Python brings one.
    for (const Dotted& series : all_series(m_places->version)) {
      if (const auto provided = find(series)) {
        running(*provided);
        return ranked(losers);
      }
    }
    if (m_places->lack) {
      return {};
    }
    throw;
  }
}

std::optional<ProvidedPython> PythonSearch::in_lock(const Dotted& version) const {
  const Lock* lock = m_locked != nullptr ? &m_locked->lock() : m_places->earlier;
  auto locked = lock != nullptr
                    ? python_in_lock(*lock, supposed_destination(m_places->hosts, version),
                                     m_places->host_name)
                    : std::nullopt;
  return locked && is_release_of(locked->version(), version) ? locked : std::nullopt;
}

std::optional<ProvidedPython> PythonSearch::from_lock(const Dotted& version) {
  const auto locked = in_lock(version);
  if (!locked) {
    return std::nullopt;
  }
  Finder finder(m_session->sources(), [&](const LockedSigner& signer) -> const RegistryReader& {
    return m_session->registry_at(signer.registry, signer.root);
  });
  try {
    ProvidedPython found =
        found_again(*locked, m_locked != nullptr ? m_locked->lock() : *m_places->earlier, finder,
                    m_request->policy);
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

std::optional<ProvidedPython> PythonSearch::find(const Dotted& version) {
  if (!m_request->policy.runtimes) {
    return std::nullopt;
  }
  auto found = from_lock(version);
  found = found ? found : m_finder.in_registries(version);
  try {
    return found ? found : m_finder.through_conda(version);
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::unreachable
        ? error.within("no Python at hand will do, so one was sought")
        : error;
  }
}

Destination PythonSearch::described_with(const ProvidedPython& provided) {
  Destination destination = described_destinations(supposing(m_places->hosts, provided.version()),
                                                   m_session->config().pythons())
                                .front();
  if (destination.python) {
    destination.stand_in = std::exchange(destination.python, std::nullopt);
  }
  destination.interpreter = provided;
  return destination;
}

Destination PythonSearch::running(ProvidedPython provided) {
  const Host& here = m_session->config().local_host();
  if (!m_places->is_here && !runs_on(provided, {here})) {
    return described_with(provided);
  }
  if (!provided.python().unpacked) {
    m_session->reporter().note(fmt::format("no Python at hand will do; getting Python {} ({})",
                                           provided.version().str(), human_size(provided.size())));
  }
  const Python python = python_in_cache(provided, m_session->acquirer(),
                                        m_session->config().cache(), m_session->reporter());
  const Host with_it = local_host_for(here, python);
  std::vector<Host> hosts = supposing(m_places->hosts, python.interpreter.version);
  for (Host& host : hosts) {
    host = m_places->is_local ? local_host_for(std::move(host), python)
                              : with_python(std::move(host), python);
    if (brings_cpp_library(provided)) {
      host.glibcxx = with_it.glibcxx;
      host.unknown.erase("glibcxx");
    }
  }
  return {.hosts = hosts,
          .markers = m_places->is_here ? python.markers : markers_of(hosts.front()),
          .python = python,
          .installed = seeds_of(python),
          .interpreter = std::move(provided)};
}

Strings PythonSearch::reasons(const std::vector<Dotted>& serving) const {
  Strings lines{serving.empty() || m_places->version
                    ? "none could be provided:"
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

}  // namespace tfget
