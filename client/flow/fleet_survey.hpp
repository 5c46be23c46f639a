#pragma once

#include "client/session/choice.hpp"
#include "registry/choose/fewest.hpp"
#include "registry/choose/fleet_question.hpp"

namespace tfget::inline flow {

/// What each of many hosts would get for one requirement, in a new environment.
///
/// A registry states the needs of all its builds, so there a FleetChooser answers at once, without
/// their dependencies. Each kind of host gets a plan if an index's files have to be read, or if a
/// registry holds a dependency too.
class FleetSurvey {
 public:
  /// `wanted` names one project or file. `hosts` are borrowed, and are not empty.
  FleetSurvey(Session& session, UserRequirements wanted, const std::vector<Host>& hosts);

  const Requirement& requirement() const { return m_request.requirements.front(); }
  /// Those whose version matches, and those of their dependencies that a registry holds.
  std::vector<CandidatePtr> builds_concerned() const;
  /// Whether any of `rows` has dependencies that were not resolved.
  bool leaves_out_dependencies(const std::vector<FleetRow>& rows) const;

  /// In the order of the hosts.
  std::vector<FleetRow> rows(const WhatIf& what_if);
  /// Among the builds whose needs are known, with those that `rows` has read.
  Fewest fewest(const WhatIf& what_if);

 private:
  Sources& sources_for(const Host& host);
  FleetChooser chooser(std::vector<CandidatePtr> candidates, const WhatIf& what_if);
  RuntimeCost runtime_cost(const Judged& judged, const Host& host);
  bool can_provide(const NumericVersion& python, const Host& host);
  HostChoice planned(const Host& host, const WhatIf& what_if);
  std::vector<HostChoice> choices(const WhatIf& what_if);

  Session* m_session;
  UserRequirements m_wanted;
  const std::vector<Host>* m_hosts;
  Request m_request;
  std::map<std::string, Sources*> m_sources;
  std::vector<CandidatePtr> m_candidates;
  std::vector<CandidatePtr> m_dependencies;
  bool m_is_stated = false;
  std::map<std::string, RuntimeCost> m_runtimes;
  std::map<std::string, bool> m_pythons;
  /// By address, the files that plans have read.
  std::map<std::string, CandidatePtr> m_read;
};

}  // namespace tfget::inline flow
