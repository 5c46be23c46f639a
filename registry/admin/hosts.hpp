#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/choose/candidate.hpp"
#include "registry/publish/registry.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline admin {

// The named machines that a registry keeps. Each change is written to the audit log.

inline constexpr std::size_t most_enrolled_hosts = 20'000;

struct EnrolledHost {
  Host host;  ///< With its name.
  /// The name of the token that enrolled it.
  std::string owner;
  Time updated = 0;

  Json to_json() const;
};

/// A usage Error unless it is safe as a file's name.
void check_host_name(const std::string& name);

/// In order of name, from the first after `after`.
std::vector<EnrolledHost> enrolled_hosts(Registry& registry, const std::string& after = {},
                                         std::size_t limit = most_enrolled_hosts);

/// All at once or not at all. With a `caller`, only their own hosts may be replaced or removed,
/// unless they are an administrator. A host keeps its last report of each environment.
void change_hosts(Registry& registry, const std::vector<Host>& enrolled, const Strings& removed,
                  const std::optional<Grant>& caller, Time now);

/// A project's builds as the catalogue has them, with those of revoked publishers as yanked.
std::vector<CandidatePtr> candidates_in(Registry& registry, const std::string& project);

/// What a yank of `build` would do to `hosts`, or with none to the enrolled ones: to those that ask
/// for its project, to those that ask for its version, and to those that have it installed.
Json yank_effect(Registry& registry, const CatalogBuild& build, std::vector<Host> hosts);

}  // namespace tfget::inline admin
