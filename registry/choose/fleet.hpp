#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/choose/select.hpp"

namespace tfget::inline choose {

// Choosing among the builds of one project for each of many hosts. Pure.

/// What one host would get.
struct HostChoice {
  Device device = Device::cpu;
  /// Of its Pythons, the one that a new environment would get.
  std::optional<NumericVersion> python;
  /// Whether the host lacks that Python, and tfget would provide it.
  bool is_python_provided = false;
  std::optional<Judged> chosen;
  /// Where nothing is chosen, the build that comes closest, if there is any.
  std::optional<Judged> closest;
  /// Why nothing is chosen, where no build of the project tells.
  std::string refusal;

  Standing standing() const;
  /// Why nothing is chosen; or else the device, and whatever the choice takes or costs.
  std::string note() const;
};

/// What the user's own request for `wanted` asks of the builds of its project.
Query query_for_request(const Requirement& wanted);

/// The host with each of its interpreters, one to an ABI.
std::vector<Host> with_each_python(const Host& host);

/// The same for hosts that no choice of build can tell apart.
Digest kind_of_host(const Host& host);

/// What can be had for a host that lacks it, where the policy allows that.
struct Provisions {
  /// What the runtime that a build counts on would take. Without this, it is taken as at hand.
  std::function<RuntimeCost(const Judged&, const Host&)> find_runtime;
  /// The series of Python to try; of equally good ones, the first.
  std::vector<NumericVersion> pythons;
  /// Without this, each is taken as at hand.
  std::function<bool(const NumericVersion&, const Host&)> has_python;

  /// For a registry, which cannot know its readers' other sources.
  static Provisions assumed();
};

/// Gives the choice that `select` would, without judging every build on every host. A fleet has few
/// distinct Pythons, CPUs, GPUs or drivers, so each build is judged on each of those alone, once,
/// and only those that pass are judged whole, the most promising first.
class FleetChooser {
 public:
  /// `candidates` are those whose version matches.
  FleetChooser(std::vector<CandidatePtr> candidates, Query query, Policy policy,
               Provisions provisions = {});

  const std::vector<CandidatePtr>& candidates() const { return m_candidates; }
  /// With the best of the host's Pythons, or else with one that is provided.
  const HostChoice& choose(const Host& host);
  /// The same, without looking for the closest build where none fits.
  HostChoice choose_quietly(const Host& host) { return choice_for(host, false); }
  /// The places of all the candidates that would do on the host, with any of its Pythons.
  std::vector<std::size_t> fitting(const Host& host);

 private:
  /// How a build fares where only one side of a host is known.
  struct Screening {
    bool is_known = false;
    std::uint8_t failures = 0;
    bool is_foreign = false;
    bool is_degraded = false;
  };
  struct Side {
    std::vector<Host> partial;
    std::vector<Screening> builds;
  };
  /// The candidates by the best keys that they could have.
  struct Order {
    Device device = Device::cpu;
    std::vector<std::pair<std::size_t, std::shared_ptr<const SortKey>>> places;
  };
  /// One host with one Python.
  struct HostTrial {
    std::vector<Host> hosts;
    const Order* order = nullptr;
    std::vector<Side*> sides;
  };

  HostChoice choice_for(const Host& host, bool explains);
  HostChoice with_own_pythons(const Host& host, bool explains);
  HostTrial trial_of(const Host& host);
  const Order& order_for(const Host& host);
  /// With `is_whole`, it goes on past the first failure.
  Screening screen(const HostTrial& trial, std::size_t place, bool is_whole);
  Judged judge_whole(const HostTrial& trial, std::size_t place);
  bool takes_prereleases(const HostTrial& trial);
  std::optional<Judged> best_of(const HostTrial& trial, bool yanked);
  std::optional<Judged> closest_of(const HostTrial& trial);

  std::vector<CandidatePtr> m_candidates;
  Query m_query;
  Policy m_policy;
  Provisions m_provisions;
  std::set<Version> m_compiled;
  std::vector<bool> m_uses_cuda;
  std::map<std::string, Order> m_orders;
  std::map<std::string, Side> m_sides;
  std::map<Digest, HostChoice> m_choices;
};

}  // namespace tfget::inline choose
