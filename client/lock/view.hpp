#pragma once

#include <string>
#include <vector>

#include "client/lock/lock.hpp"
#include "client/lock/markers.hpp"
#include "client/plan/plan.hpp"

// What a lock says for one environment. Pure.

namespace tfget::inline lock {

/// The default groups and those named, which the lock must offer.
LockParts parts_of(const Lock& lock, const Strings& extras, const Strings& groups);

/// The extras and dependency groups as the command line gives them.
struct PartOptions {
  Strings extras;
  Strings groups;
  bool without_dev = false;
  bool without_default_groups = false;

  /// Takes out of the lock's default groups those that are turned off.
  void trim_defaults(Lock& lock) const;
};

/// Why the lock is not for `environment`; empty if it is.
std::string why_not_for(const Lock& lock, const MarkerEnvironment& environment,
                        const LockParts& parts);

/// The hosts that were locked for and have this environment.
std::vector<const LockedHost*> hosts_like(const Lock& lock, const MarkerEnvironment& environment);

/// The entries to install, as changed by `host` if that is not null.
std::vector<LockedPackage> packages_for(const Lock& lock, const MarkerEnvironment& environment,
                                        const LockParts& parts, const LockedHost* host);

/// What locking again should keep, by family. A host that is new to the lock keeps only versions.
std::map<std::string, Pin> pins_for(const Lock& lock, const MarkerEnvironment& environment,
                                    const std::string& host);

}  // namespace tfget::inline lock
