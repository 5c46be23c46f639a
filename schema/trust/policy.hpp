#pragma once

#include <set>
#include <string>
#include <string_view>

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
  /// The names that no later source may supply, whether or not it holds them.
  std::set<std::string> denied;

  static RegistryPolicy parse(std::string_view bytes);
  std::string str() const;
  bool operator==(const RegistryPolicy&) const = default;
};

}  // namespace tfget::inline trust
