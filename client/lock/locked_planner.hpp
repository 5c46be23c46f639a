#pragma once

#include <map>
#include <string>

#include "client/lock/finder.hpp"
#include "client/lock/offer.hpp"
#include "client/resolve/planner.hpp"

namespace tfget::inline lock {

/// Plans from a lock. Nothing is resolved: the lock says which files a host takes. Each is then
/// judged by what its publisher signed or the binary shows, since the lock's own word is unsigned.
class LockedPlanner final : public LockedChoices {
 public:
  /// `name` is the lock's, for messages.
  LockedPlanner(std::string name, Lock lock, LockParts parts, Sources& sources,
                Finder::RegistryOpener open_registry)
      : m_name(std::move(name)),
        m_lock(std::move(lock)),
        m_parts(std::move(parts)),
        m_finder(sources, std::move(open_registry)) {}

  Plan plan(const Request& request, const std::vector<TargetEnv>& envs, PlanDepth depth,
            const Check& check) override;
  const Lock& lock() const { return m_lock; }
  const LockParts& parts() const { return m_parts; }

 private:
  /// The picks, and then the runtimes.
  std::vector<CandidatePtr> find_all(const LockedOffer& offer, const Policy& policy);
  Plan plan_offer(Request request, const LockedOffer& offer, PlanDepth depth, const Check& check);
  [[noreturn]] void refuse(const std::vector<LockedOffer>& offers) const;

  std::string m_name;
  Lock m_lock;
  LockParts m_parts;
  Finder m_finder;
  /// The same objects each time, so that what is learned of them is kept.
  std::map<Digest, CandidatePtr> m_found;
};

}  // namespace tfget::inline lock
