#include "registry/choose/fewest.hpp"

#include <algorithm>
#include <numeric>

#include "schema/base/ranges.hpp"

namespace tfget::inline choose {
namespace {

using CoverOptions = std::vector<std::vector<std::size_t>>;

/// In members looked at, so that a hard case ends within a second.
constexpr std::int64_t cover_effort = 20'000'000;

/// Tries the sets that hold the member with the fewest, the one that holds most of the rest first.
class CoverSearch {
 public:
  SetCover run(const CoverOptions& options) {
    search(addresses_in(options));
    return {m_best.value_or(std::vector<std::size_t>()), m_effort > 0};
  }

 private:
  using Members = std::vector<const std::vector<std::size_t>*>;

  void search(const Members& left) {
    if (left.empty()) {
      m_best = m_taken;
      return;
    }
    std::map<std::size_t, std::size_t> sizes;
    const auto& hardest = *std::ranges::min(left, {}, &std::vector<std::size_t>::size);
    for (const std::size_t set : hardest) {
      sizes[set] = static_cast<std::size_t>(std::ranges::count_if(
          left, [&](const auto* sets) { return std::ranges::binary_search(*sets, set); }));
    }
    m_effort -= static_cast<std::int64_t>(hardest.size() * left.size());
    std::vector<std::size_t> tries(hardest.rbegin(), hardest.rend());
    std::ranges::stable_sort(tries, std::greater(), [&](std::size_t set) { return sizes[set]; });
    for (const std::size_t set : tries) {
      const std::size_t at_least = m_taken.size() + (sizes[set] == left.size() ? 1 : 2);
      if (m_best && (at_least >= m_best->size() || m_effort <= 0)) {
        return;
      }
      m_taken.push_back(set);
      search(filtered(left,
                      [&](const auto* sets) { return !std::ranges::binary_search(*sets, set); }));
      m_taken.pop_back();
    }
  }

  std::vector<std::size_t> m_taken;
  std::optional<std::vector<std::size_t>> m_best;
  std::int64_t m_effort = cover_effort;
};

/// Hosts that one build can serve stand together in this order, so each recipe takes the longest
/// run that it can.
void add_recipes(Fewest& fewest, const Requirement& wanted, Device device,
                 std::vector<Host> hosts) {
  std::ranges::stable_sort(hosts, {}, [](const Host& host) {
    const auto oldest = std::ranges::min_element(host.gpus, {}, &Gpu::cc);
    return std::tuple(host.os, host.arch,
                      host.python ? std::optional(host.python->major_minor()) : std::nullopt,
                      oldest != host.gpus.end() ? oldest->cc : std::nullopt, host.driver);
  });
  for (std::span<const Host> rest = hosts; !rest.empty();) {
    std::optional<Recipe> best;
    std::size_t served = 0;
    for (std::size_t too_many = rest.size() + 1, tried = 1; served + 1 < too_many;
         tried = std::min(2 * served, std::midpoint(served + 1, too_many))) {
      const auto run = rest.first(tried);
      if (auto recipe = find_recipe({wanted, {run.begin(), run.end()}, device})) {
        best = std::move(recipe);
        served = tried;
      } else {
        too_many = tried;
      }
    }
    if (best) {
      fewest.recipes.push_back({std::move(*best), mapped(rest.first(served), &Host::name)});
    } else {
      fewest.without_recipe.push_back(rest.front().name);
    }
    rest = rest.subspan(std::max<std::size_t>(served, 1));
  }
}

}  // namespace

SetCover least_cover(std::vector<std::vector<std::size_t>> options) {
  std::erase_if(options, [](const auto& sets) { return sets.empty(); });
  std::ranges::sort(options);
  options.erase(std::ranges::unique(options).begin(), options.end());
  return CoverSearch().run(options);
}

Fewest fewest_builds(FleetChooser& chooser, const Requirement& wanted, Device device,
                     const std::vector<Host>& hosts) {
  // The sets are numbered by version, so that of builds that serve as many the newest is taken.
  const auto& candidates = chooser.candidates();
  std::vector<std::size_t> by_version(candidates.size());
  std::iota(by_version.begin(), by_version.end(), 0);
  std::ranges::stable_sort(by_version, {}, [&](std::size_t place) -> const Version& {
    return candidates[place]->build.version;
  });
  std::vector<std::size_t> numbers(candidates.size());
  for (std::size_t number = 0; number < by_version.size(); ++number) {
    numbers[by_version[number]] = number;
  }
  std::map<Digest, std::vector<std::size_t>> by_kind;
  const CoverOptions options = mapped(hosts, [&](const Host& host) {
    const auto [sets, is_new] = by_kind.try_emplace(kind_of_host(host));
    if (is_new) {
      sets->second =
          mapped(chooser.fitting(host), [&](std::size_t place) { return numbers[place]; });
      std::ranges::sort(sets->second);
    }
    return sets->second;
  });
  SetCover cover = least_cover(options);
  std::ranges::sort(cover.sets, std::greater());
  Fewest fewest{
      mapped(cover.sets,
             [&](std::size_t number) { return ServingBuild{candidates[by_version[number]]}; }),
      cover.is_least};
  std::vector<Host> unserved;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    const auto set = std::ranges::find_first_of(cover.sets, options[index]);
    if (set == cover.sets.end()) {
      unserved.push_back(hosts[index]);
    } else {
      fewest.existing[static_cast<std::size_t>(set - cover.sets.begin())].hosts.push_back(
          hosts[index].name);
    }
  }
  fewest.unserved = mapped(unserved, &Host::name);
  add_recipes(fewest, wanted, device, unserved.empty() ? hosts : unserved);
  return fewest;
}

}  // namespace tfget::inline choose
