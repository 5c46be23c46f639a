// Whether a name that the registry holds leaves the upstream's project of that name on offer.

#include "registry/publish/registry.hpp"

namespace tfget::inline publish {
namespace {

constexpr const char* undecided_prefix = "undecided.";

}  // namespace

void Registry::set_upstream_use(const std::string& project, const Overrides& overrides, Time now) {
  if (overrides.upstream == UpstreamUse::undecided && !m_catalog.holds(project)) {
    m_catalog.set_number(undecided_prefix + project, now);
  }
  RegistryPolicy policy = m_catalog.policy();
  for (const std::string& name :
       overrides.upstream == UpstreamUse::beside ? overrides.family : Strings()) {
    if (!policy.denies(name)) {
      policy.mixed.insert(name);
    }
  }
  for (const auto& [name, upstream] : overrides.matches) {
    policy.beside[name] = upstream;
  }
  if (policy != m_catalog.policy()) {
    m_catalog.set_policy(policy);
    record(now, "policy", project, "the upstream's files stay beside the team's");
  }
}

Strings Registry::undecided_projects() {
  return m_catalog.numbers_under(undecided_prefix);
}

void Registry::decide_upstream(const std::string& project,
                               const std::map<std::string, std::string>& matches, Time now) {
  const Lock held = lock();
  auto change = m_catalog.transaction();
  m_catalog.remove_number(undecided_prefix + project);
  RegistryPolicy policy = m_catalog.policy();
  const bool was_beside = policy.beside.erase(project) > 0;
  if (was_beside) {
    m_catalog.set_policy(policy);
    record(now, "policy", project, "the upstream that had it too is no longer served");
  }
  set_upstream_use(project, {.upstream = UpstreamUse::matched, .matches = matches}, now);
  change.commit();
  if (was_beside || !matches.empty()) {
    sign_index(now);
  }
}

}  // namespace tfget::inline publish
