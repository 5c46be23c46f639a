#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline flow {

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
