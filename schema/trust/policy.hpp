#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include "schema/base/time.hpp"
#include "schema/model/version.hpp"

namespace tfget::inline trust {

/// The name under which a registry signs what arrived unsigned. No person may enrol under it.
inline constexpr std::string_view registry_publisher = "registry";

inline constexpr std::string_view policy_target = "policy.json";

/// What a registry tells its readers about other sources. One without this target has the defaults.
struct RegistryPolicy {
  /// Whether its server passes on a Python index.
  bool upstream = false;
  /// The projects that it holds and for which later sources may offer files too.
  std::set<std::string> mixed;
  /// The names and patterns that no later source may supply, whether or not it holds them.
  std::set<std::string> denied;
  /// If there are any, later sources supply only the names that fit one of these patterns.
  std::set<std::string> only;
  /// Requirements such as "demo==1.2", whose releases no later source may supply.
  std::set<std::string> blocked;
  /// For how many seconds after its upload a later source's file is held back.
  Time min_age = 0;
  /// The projects that it holds and that were found to be an upstream's too, each with the id of
  /// that upstream. Only its own server adds files of them, and only while it passes that one on.
  std::map<std::string, std::string> beside;

  /// Whether it is `mixed`, or `beside` and not denied.
  bool shares(const std::string& name) const {
    return mixed.contains(name) || (beside.contains(name) && !denies(name));
  }
  /// A name that is `mixed` is exempt from the patterns.
  bool denies(const std::string& name) const;
  /// Why a later source's file of a name that is not denied may not be taken now; empty if it may.
  std::string holds_back(const std::string& name, const Version& version,
                         std::optional<Time> uploaded, Time now) const;

  static RegistryPolicy parse(std::string_view bytes);
  std::string str() const;
  bool operator==(const RegistryPolicy&) const = default;
};

}  // namespace tfget::inline trust
