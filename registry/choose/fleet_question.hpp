#pragma once

#include <optional>
#include <vector>

#include "registry/choose/fleet.hpp"

namespace tfget::inline choose {

// What an administrator asks of a fleet, in the terms that the command and the page share. Pure.

/// What is supposed to be otherwise than it is.
struct WhatIf {
  /// For every host that has a GPU.
  std::optional<NumericVersion> driver;
  /// The starts of the digests of builds that are taken as yanked.
  Strings without;

  /// As they were typed. Either may be empty.
  static WhatIf parse(const std::string& driver, const Strings& without);

  /// A usage Error if a digest is of none of `builds`, since the answer would then be that nothing
  /// changes.
  void expect_among(const std::vector<CandidatePtr>& builds) const;
  bool empty() const { return !driver && without.empty(); }
  bool leaves_out(const Digest& sha256) const;
  std::vector<Host> applied_to(std::vector<Host> hosts) const;
  /// Marks those that it leaves out, there and in `query`.
  std::vector<CandidatePtr> applied_to(std::vector<CandidatePtr> candidates, Query& query) const;
};

struct FleetRow {
  const Host* host = nullptr;
  HostChoice choice;
  /// What it gets as things are, where the question supposes otherwise.
  std::optional<HostChoice> before;

  bool is_changed() const;
  Json to_json() const;
};

/// The rows with one outcome stand together: first those that get nothing, and then the most.
std::vector<std::vector<const FleetRow*>> by_outcome(const std::vector<FleetRow>& rows);

/// With the builds that a registry has, where a runtime or a Python is taken as at hand.
FleetChooser registry_chooser(const Requirement& wanted, Device device,
                              std::vector<CandidatePtr> matching, const WhatIf& what_if = {});
/// What is asked of `matching`, which may be a library's builds.
Query query_among(const Requirement& wanted, const std::vector<CandidatePtr>& matching);

struct BuildUse {
  std::string host;
  InstalledFile file;

  Json to_json() const;
};

/// Where the hosts report a file installed whose digest starts with one of `starts`.
std::vector<BuildUse> uses_of(const std::vector<Host>& hosts, const Strings& starts);

/// The few facts that name a build in a table of many hosts; null for none.
Json brief_json(const CandidatePtr& build);

}  // namespace tfget::inline choose
