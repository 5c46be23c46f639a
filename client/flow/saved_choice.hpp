#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline flow {

/// Builds that are wanted for some hosts.
struct ChoiceGroup {
  ChoiceOptions builds;
  /// Its hosts are all `given`. Without any, those of the choice.
  HostOptions hosts;
};

/// What a mirror is to hold, and from where. It is kept with the administrator and not on the
/// mirror's disk, since whoever could edit it could have anything signed.
struct SavedChoice {
  /// Without specs or files, everything.
  ChoiceOptions builds;
  /// Its hosts are all `given`. Without any, this machine.
  HostOptions hosts;
  std::vector<RegistryAddress> registries;
  std::string index_url;
  bool no_index = false;
  Strings index_for;
  std::set<std::string> trusted_hosts;
  std::string key;
  /// What has been added to `builds` and `hosts`.
  std::vector<ChoiceGroup> added;
  /// The seconds that each served registry is asked to let its metadata last; 0 for its usual time.
  Time lifetime = 0;

  /// `builds` and all that was added, each with its hosts.
  std::vector<ChoiceGroup> groups() const;
  /// Without specs or files, its hosts join those of the choice.
  void add(const ChoiceGroup& group);

  bool is_everything() const { return builds.specs.empty() && builds.requirement_files.empty(); }

  /// Whether it wants the same builds for the same hosts.
  bool repeats(const SavedChoice& other) const;

  /// Nothing if there is no such file.
  static std::optional<SavedChoice> load(const Path& path);
  /// For its owner alone, since an address may hold a password.
  void save(const Path& path) const;
};

/// The same options, in a form that means the same from any folder and on any day.
ChoiceOptions lasting(ChoiceOptions builds);
HostOptions lasting(const HostOptions& hosts, const Config& config);
/// Whether no option was given.
bool is_blank(const ChoiceOptions& builds);

}  // namespace tfget::inline flow
