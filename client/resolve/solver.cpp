#include "client/resolve/solver.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"

namespace tfget {
namespace {

constexpr std::size_t most_tries = 50'000;
/// After this many versions of one project fall to an earlier choice, the two change places.
constexpr int clashes_before_reordering = 5;
constexpr int most_postponements = 16;
/// Ends the key of the slot for a stub's dependency, where the two are of one family.
constexpr std::string_view behind_stub = " behind its stub";

/// The projects whose choices together caused a failure. Changing any other cannot mend it.
using Blame = std::set<std::string>;

struct Slot {
  Demands demands;
  Blame causes;  ///< The choices that made those demands.
  std::size_t order = 0;
  CandidatePtr choice;
  std::set<std::string> extras;
};
using State = std::map<std::string, Slot>;

bool asks_for(const Demands& demands, const std::string& name) {
  return std::ranges::any_of(demands, [&](const auto& demand) {
    return !demand->only_limits && demand->requirement.name == name;
  });
}

bool binds(const Demand& demand, const Build& build, const Demands& demands) {
  const std::string& name = demand.requirement.name;
  return name == build.name || !demand.why.empty() || asks_for(demands, name) ||
         std::ranges::count(family_names(name), build.name) > 0;
}

/// `maker` is the build that makes the demand, or null.
std::string slot_for(const Demand& demand, const Candidate* maker) {
  std::string key = family_key(demand.requirement.name);
  if (maker != nullptr && are_siblings(maker->build.name, demand.requirement.name) &&
      key == family_key(maker->build.name)) {
    key += behind_stub;
  }
  return key;
}

/// A depth-first search with conflict-directed backjumping.
class Search {
 public:
  explicit Search(Provider& provider) : m_provider(&provider) {}

  std::variant<std::vector<Choice>, Conflict> run(const Demands& roots) {
    std::optional<Blame> failure;
    do {
      m_restart = false;
      State state;
      add(state, roots, {});
      failure = descend(state);
    } while (m_restart);
    if (failure) {
      return m_conflict.value_or(m_last_clash);
    }
    return m_solution;
  }

 private:
  std::optional<Blame> add(State& state, const Demands& demands, const Blame& causes,
                           const Candidate* maker = nullptr) {
    for (const auto& demand : demands) {
      const std::string key = slot_for(*demand, maker);
      Slot& slot = state[key];
      if (first_request(slot.demands) == nullptr) {
        slot.order = m_next_order++;
      }
      const bool is_rival =
          slot.choice && !demand->only_limits && !asks_for(slot.demands, demand->requirement.name);
      slot.demands.push_back(demand);
      slot.causes.insert(causes.begin(), causes.end());
      if (!slot.choice) {
        continue;
      }
      if (is_rival && !is_still_offered(slot)) {
        Blame blame = clash(key, slot, causes);
        postpone(key);
        return blame;
      }
      if (!demand->requirement.specifiers.contains(slot.choice->build.version) &&
          binds(*demand, slot.choice->build, slot.demands)) {
        return clash(key, slot, causes);
      }
      if (!std::ranges::includes(slot.extras, demand->requirement.extras)) {
        Blame with_key = causes;
        with_key.insert(key);
        if (auto blame = add_dependencies(state, slot, with_key)) {
          return blame;
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Blame> add_dependencies(State& state, Slot& slot, const Blame& causes) {
    slot.extras = extras_in(slot.demands);
    return add(state, m_provider->demands_of(*slot.choice, slot.extras), causes, slot.choice.get());
  }

  bool is_still_offered(const Slot& slot) {
    return m_provider->kept(slot.demands) == slot.choice ||
           std::ranges::count(m_provider->offers(slot.demands), slot.choice) > 0;
  }

  /// Starts again, to choose among these siblings only when all that ask for one are known.
  void postpone(const std::string& key) {
    if (m_postponements < most_postponements) {
      m_postponed[key] = ++m_postponements;
      m_conflict.reset();
      m_restart = true;
    }
  }

  /// A new demand excludes what was already chosen for `key`.
  Blame clash(const std::string& key, const Slot& slot, Blame causes) {
    m_last_clash = {slot.demands};
    if (m_provider->offers(slot.demands).empty() && !m_provider->kept(slot.demands)) {
      return dead_end(slot);
    }
    for (const auto& victim : causes) {
      if (victim != key && ++m_clashes[{victim, key}] == clashes_before_reordering) {
        m_urgency[victim] = 1;
        m_urgency.emplace(key, -1);
        m_restart = true;
      }
    }
    causes.insert(key);
    return causes;
  }

  Blame dead_end(const Slot& slot) {
    if (!m_conflict) {
      m_conflict = {slot.demands};
    }
    return slot.causes;
  }

  /// Pinned projects first, since they cannot give way; then in the order that they were asked for.
  const std::string* next_key(const State& state) {
    const std::string* best = nullptr;
    std::tuple<int, bool, int, std::size_t> best_rank;
    std::vector<Demands> unseen;
    for (const auto& [key, slot] : state) {
      if (slot.choice || first_request(slot.demands) == nullptr) {
        continue;
      }
      const bool waits = m_provider->should_wait(slot.demands);
      if (!waits && m_prefetched.insert(key).second) {
        unseen.push_back(slot.demands);
      }
      const bool pinned = std::ranges::any_of(slot.demands, [](const auto& demand) {
        return demand->requirement.specifiers.is_exact();
      });
      const int turn = m_postponed.contains(key) ? m_postponed[key] : 0;
      const std::tuple rank(waits ? std::numeric_limits<int>::max() : turn, !pinned,
                            m_urgency.contains(key) ? -m_urgency[key] : 0, slot.order);
      if (best == nullptr || rank < best_rank) {
        best = &key;
        best_rank = rank;
      }
    }
    m_provider->prefetch(unseen);
    return best;
  }

  std::optional<Blame> attempt(State state, const std::string& key, const CandidatePtr& candidate) {
    if (++m_tries > most_tries) {
      throw Error(ErrorKind::no_fit,
                  fmt::format("no set of versions was found in {} tries", most_tries),
                  "narrow the requirements, or give --exclude-newer DATE");
    }
    Slot& slot = state[key];
    slot.choice = candidate;
    Blame causes = extras_in(slot.demands).empty() ? Blame() : slot.causes;
    causes.insert(key);
    if (auto blame = add_dependencies(state, slot, causes)) {
      return blame;
    }
    return descend(state);
  }

  std::optional<Blame> descend(const State& state) {
    const std::string* key = next_key(state);
    if (key == nullptr) {
      record(state);
      return std::nullopt;
    }
    const Slot& slot = state.at(*key);
    Blame blame = slot.causes;
    std::optional<Blame> outcome;
    std::vector<const Candidate*> tried;
    // True when the search here is over: it succeeded, or failed for a reason found higher up.
    const auto settles = [&](const CandidatePtr& candidate) {
      if (std::ranges::any_of(tried, [&](const Candidate* earlier) {
            return would_repeat(*earlier, *candidate);
          })) {
        return false;
      }
      tried.push_back(candidate.get());
      outcome = attempt(state, *key, candidate);
      if (!outcome || m_restart || outcome->erase(*key) == 0) {
        return true;
      }
      blame.merge(*outcome);
      return false;
    };
    if (const CandidatePtr installed = m_provider->kept(slot.demands);
        installed && settles(installed)) {
      return outcome;
    }
    if (std::ranges::any_of(m_provider->offers(slot.demands), settles)) {
      return outcome;
    }
    return tried.empty() ? dead_end(slot) : blame;
  }

  /// The files of one release on an index are taken to have the same dependencies, as pip does.
  static bool would_repeat(const Candidate& earlier, const Candidate& next) {
    return earlier.build.version == next.build.version && earlier.build.name == next.build.name &&
           (!next.dependencies_known || earlier.build.requires_dist == next.build.requires_dist);
  }

  void record(const State& state) {
    std::map<std::size_t, Choice> ordered;
    for (const auto& [key, slot] : state) {
      if (!slot.choice || key.ends_with(behind_stub)) {
        continue;
      }
      Choice& choice = ordered[slot.order] = {slot.choice, slot.demands};
      // A family has one place, so there a stub gives way to what it depends on.
      if (const auto real = state.find(key + std::string(behind_stub));
          real != state.end() && real->second.choice) {
        choice.candidate = real->second.choice;
        std::ranges::copy(real->second.demands, std::back_inserter(choice.demands));
      }
    }
    for (auto& [order, choice] : ordered) {
      m_solution.push_back(std::move(choice));
    }
  }

  Provider* m_provider;
  std::vector<Choice> m_solution;
  std::optional<Conflict> m_conflict;
  Conflict m_last_clash;
  std::map<std::pair<std::string, std::string>, int> m_clashes;
  std::map<std::string, int> m_urgency;
  std::map<std::string, int> m_postponed;
  int m_postponements = 0;
  std::set<std::string> m_prefetched;
  std::size_t m_next_order = 0;
  std::size_t m_tries = 0;
  bool m_restart = false;
};

}  // namespace

std::variant<std::vector<Choice>, Conflict> solve(const Demands& roots, Provider& provider) {
  return Search(provider).run(roots);
}

bool meets(const Build& build, const Demands& demands) {
  return std::ranges::all_of(demands, [&](const auto& demand) {
    return demand->requirement.specifiers.contains(build.version) ||
           !binds(*demand, build, demands);
  });
}

std::set<std::string> extras_in(const Demands& demands) {
  std::set<std::string> extras;
  for (const auto& demand : demands) {
    extras.insert(demand->requirement.extras.begin(), demand->requirement.extras.end());
  }
  return extras;
}

const Demand* first_request(const Demands& demands) {
  const auto found =
      std::ranges::find_if(demands, [](const auto& demand) { return !demand->only_limits; });
  return found != demands.end() ? found->get() : nullptr;
}

}  // namespace tfget
