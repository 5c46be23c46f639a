#include "registry/choose/fleet.hpp"

#include <fmt/ranges.h>
#include <algorithm>

#include "registry/choose/pythons.hpp"
#include "registry/choose/ranking.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline choose {
namespace {

constexpr std::size_t closest_judged = 3;

template <class Value>
std::string text_or_empty(const std::optional<Value>& value) {
  return value ? value->str() : "";
}

std::string capabilities_of(const Host& host) {
  return join(to_set(mapped(host.gpus, [](const Gpu& gpu) { return text_or_empty(gpu.cc); })), ",");
}

/// Each side of a host as a host of which nothing else is known, with what tells it from others.
/// The cheapest to refuse come first.
std::vector<std::pair<std::string, Host>> sides_of(const Host& host) {
  std::vector<std::pair<std::string, Host>> sides;
  const auto add = [&](Literals fields, const std::string& facts) -> Host& {
    Host partial{.os = host.os,
                 .arch = host.arch,
                 .unknown = {"isa", "libc", "glibcxx", "python", "driver", "gpus", "libraries"},
                 .lacks = host.lacks};
    for (const std::string field : {"os", "arch"}) {
      if (host.unknown.contains(field)) {
        partial.unknown.insert(field);
      }
    }
    for (const std::string_view field : fields) {
      if (!host.unknown.contains(std::string(field))) {
        partial.unknown.erase(std::string(field));
      }
    }
    std::string key =
        fmt::format("{} {} {} {} {}", host.os, host.arch, partial.unknown, host.lacks, facts);
    return sides.emplace_back(std::move(key), std::move(partial)).second;
  };
  Host& python = add({"python"}, text_or_empty(host.python) + host.python_abi);
  python.python = host.python;
  python.python_abi = host.python_abi;
  add({"isa"}, join(host.isa, ",")).isa = host.isa;
  add({"libc"}, text_or_empty(host.libc)).libc = host.libc;
  if (!host.gpus.empty()) {
    add({"gpus"}, capabilities_of(host)).gpus = host.gpus;
    Host& driver = add({"driver", "gpus"}, fmt::format("{} {}", text_or_empty(host.driver),
                                                       text_or_empty(host.driver_cuda)));
    driver.gpus = {{"GPU"}};
    driver.driver = host.driver;
    driver.driver_cuda = host.driver_cuda;
  }
  return sides;
}

}  // namespace

Standing HostChoice::standing() const {
  Selection selection{device};
  if (chosen) {
    selection.ranked = {*chosen};
  } else if (closest) {
    selection.refused = {*closest};
  }
  return standing_of(selection);
}

std::string HostChoice::note() const {
  if (!refusal.empty()) {
    return refusal;
  }
  if (!chosen) {
    return closest ? fmt::format("the closest is {}: {}", label_of(*closest->candidate),
                                 obstacle_of(*closest))
                   : "no build matches";
  }
  Strings parts{"for the " + upper(to_string(device))};
  if (python && is_python_provided) {
    parts.push_back(fmt::format("with Python {} provided", python->major_minor().str()));
  }
  if (!chosen->runtime.empty()) {
    parts.emplace_back("with a runtime added");
  }
  if (chosen->candidate->is_sdist) {
    parts.emplace_back("if its source builds");
  } else if (chosen->candidate->knowledge != Knowledge::read) {
    parts.emplace_back(chosen->candidate->knowledge >= Knowledge::catalogue
                           ? "by what is known of its release"
                           : "not inspected yet");
  }
  if (chosen->judgement.verdict() == Verdict::degraded) {
    parts.push_back("with a cost: " + chosen->judgement.findings.front().message);
  }
  return join(parts, ", ");
}

Query query_for_request(const Requirement& wanted) {
  return {.name = wanted.name,
          .extras = wanted.extras,
          .strict = is_held_strictly(wanted.name, true, true),
          .dependencies_may_supply = true,
          .exact = wanted.specifiers.is_exact(),
          .names_flavour = contains(wanted.specifiers.str(), "+"),
          .names_prerelease = wanted.specifiers.names_prerelease()};
}

std::vector<Host> with_each_python(const Host& host) {
  std::vector<Host> hosts;
  std::set<std::pair<NumericVersion, std::string>> seen;
  for (const Interpreter& python : described_pythons(host)) {
    if (seen.emplace(python.version.major_minor(), python.abi).second) {
      hosts.push_back(host);
      hosts.back().python = python.version;
      hosts.back().python_abi = python.abi;
    }
  }
  return hosts.empty() ? std::vector<Host>{host} : hosts;
}

Digest kind_of_host(const Host& host) {
  Host plain = host;
  plain.installed.clear();
  plain.system_libraries.reset();
  return Digest::of(plain.to_json().dump() +
                    (host.system_libraries ? " " + join(*host.system_libraries, " ") : ""));
}

FleetChooser::FleetChooser(std::vector<CandidatePtr> candidates, Query query, Policy policy,
                           Provisions provisions)
    : m_candidates(std::move(candidates)),
      m_query(std::move(query)),
      m_policy(std::move(policy)),
      m_provisions(std::move(provisions)),
      m_compiled(compiled_versions(m_candidates)),
      m_uses_cuda(
          mapped(m_candidates, [](const CandidatePtr& each) { return each->build.uses_cuda(); })) {}

const FleetChooser::Order& FleetChooser::order_for(const Host& host) {
  const auto [entry, is_new] = m_orders.try_emplace(
      fmt::format("{} {} {} {} {}", host.os, host.arch, text_or_empty(host.python), host.python_abi,
                  host.gpus.empty()));
  Order& order = entry->second;
  if (is_new) {
    Selection hoped{order.device = wanted_device(m_candidates, m_query, m_policy, {host})};
    std::map<const Candidate*, std::size_t> places;
    for (const CandidatePtr& candidate : m_candidates) {
      places.emplace(candidate.get(), hoped.ranked.size());
      hoped.ranked.push_back({candidate});
    }
    rank(hoped, m_query, host, {}, m_compiled);
    order.places = mapped(hoped.ranked, [&](const Judged& judged) {
      return std::pair(places.at(judged.candidate.get()), judged.key);
    });
  }
  return order;
}

FleetChooser::HostTrial FleetChooser::trial_of(const Host& host) {
  HostTrial trial{{host}, &order_for(host)};
  for (auto& [key, partial] : sides_of(host)) {
    const auto [side, is_new] =
        m_sides.try_emplace(fmt::format("{} {}", to_string(trial.order->device), key));
    if (is_new) {
      side->second = {{std::move(partial)}, std::vector<Screening>(m_candidates.size())};
    }
    trial.sides.push_back(&side->second);
  }
  return trial;
}

FleetChooser::Screening FleetChooser::screen(const HostTrial& trial, std::size_t place,
                                             bool is_whole) {
  Screening all;
  for (Side* side : trial.sides) {
    Screening& one = side->builds[place];
    if (!one.is_known) {
      const Candidate& candidate = *m_candidates[place];
      // Of an unread file's GPU code nothing is known, so it cannot fail for having none.
      const Device device =
          candidate.knowledge == Knowledge::name ? Device::cpu : trial.order->device;
      std::set<Cause> ignored = m_policy.ignored;
      ignored.insert({Cause::library, Cause::library_version});
      if (!m_query.strict) {
        ignored.insert(Cause::no_gpu);
      }
      const Judged judged{nullptr, judge_all(candidate.build, side->partial, device, ignored)};
      const Verdict verdict = judged.judgement.verdict();
      one = {true, static_cast<std::uint8_t>(verdict == Verdict::fails ? 1 : 0),
             judged.is_foreign(), verdict == Verdict::degraded};
    }
    all.failures += one.failures;
    all.is_foreign = all.is_foreign || one.is_foreign;
    all.is_degraded = all.is_degraded || one.is_degraded;
    if (all.is_foreign || (all.failures > 0 && !is_whole)) {
      break;
    }
  }
  return all;
}

Judged FleetChooser::judge_whole(const HostTrial& trial, std::size_t place) {
  Judged judged =
      judge_one(m_candidates[place], m_query, m_policy, trial.hosts, {}, trial.order->device);
  if (!judged.runtime.empty() && m_provisions.find_runtime) {
    const RuntimeCost cost = m_provisions.find_runtime(judged, trial.hosts.front());
    judged.reason = cost.refusal;
    judged.runtime_bytes = cost.bytes;
  }
  return judged;
}

/// As in `select`, only where no final release was made for the host.
bool FleetChooser::takes_prereleases(const HostTrial& trial) {
  const auto is_final = [&](const auto& entry) {
    const Candidate& candidate = *m_candidates[entry.first];
    if (candidate.build.version.is_prerelease() || candidate.file.yanked ||
        screen(trial, entry.first, false).is_foreign) {
      return false;
    }
    const Judged judged = judge_whole(trial, entry.first);
    return !judged.is_foreign() && judged.reason.empty();
  };
  return m_policy.prereleases || m_query.names_prerelease ||
         std::ranges::none_of(trial.order->places, is_final);
}

std::optional<Judged> FleetChooser::best_of(const HostTrial& trial, bool yanked) {
  std::optional<Judged> best;
  std::optional<bool> prereleases;
  for (const auto& [place, hoped] : trial.order->places) {
    const Candidate& candidate = *m_candidates[place];
    if (best && *best->key >= *hoped) {
      break;
    }
    if (candidate.file.yanked.has_value() != yanked) {
      continue;
    }
    const Screening screening = screen(trial, place, false);
    if (screening.failures > 0) {
      continue;
    }
    if (best && screening.is_degraded) {
      SortKey at_best = *hoped;
      at_best.works = false;
      if (*best->key >= at_best) {
        continue;
      }
    }
    if (candidate.build.version.is_prerelease()) {
      prereleases = prereleases ? *prereleases : takes_prereleases(trial);
      if (!*prereleases) {
        continue;
      }
    }
    if (Selection one{trial.order->device, {judge_whole(trial, place)}};
        one.ranked.front().would_do()) {
      rank(one, m_query, trial.hosts.front(), {}, m_compiled);
      if (!best || *one.ranked.front().key > *best->key) {
        best = std::move(one.ranked.front());
      }
    }
  }
  return best;
}

std::optional<Judged> FleetChooser::closest_of(const HostTrial& trial) {
  std::vector<std::tuple<bool, bool, int, std::size_t>> distances;
  for (const auto& [place, hoped] : trial.order->places) {
    const Screening screening = screen(trial, place, true);
    const bool is_for_cpu = trial.order->device == Device::gpu && !m_uses_cuda[place];
    distances.emplace_back(is_for_cpu, screening.is_foreign, screening.failures, distances.size());
  }
  const std::size_t count = std::min(closest_judged, distances.size());
  std::partial_sort(distances.begin(), distances.begin() + static_cast<std::ptrdiff_t>(count),
                    distances.end());
  std::vector<Judged> refused;
  for (const auto& distance : std::span(distances).first(count)) {
    Judged& judged =
        refused.emplace_back(judge_whole(trial, trial.order->places[std::get<3>(distance)].first));
    if (judged.would_do()) {
      judged.reason = "it is a pre-release, which needs --pre";
    }
  }
  const Judged* closest = closest_among(refused, trial.order->device);
  return closest != nullptr ? std::optional(*closest) : std::nullopt;
}

const HostChoice& FleetChooser::choose(const Host& host) {
  const auto [entry, is_new] = m_choices.try_emplace(kind_of_host(host));
  if (is_new) {
    entry->second = choice_for(host, true);
  }
  return entry->second;
}

Provisions Provisions::assumed() {
  Provisions provisions{.pythons = all_series(std::nullopt)};
  std::ranges::reverse(provisions.pythons);  // The last of them do not exist yet.
  return provisions;
}

HostChoice FleetChooser::choice_for(const Host& host, bool explains) {
  HostChoice own = with_own_pythons(host, explains);
  if (own.chosen || !m_policy.runtimes || !host.python) {
    return own;
  }
  // Where the Python is not what stops a host, its row should say what does.
  const bool seeks_cause = own.closest && own.closest->is_foreign();
  std::vector<HostChoice> others;
  for (const NumericVersion& series : m_provisions.pythons) {
    HostChoice choice = with_own_pythons(assuming({host}, series).front(), seeks_cause);
    choice.python = series;
    choice.is_python_provided = true;
    if (choice.chosen || (choice.closest && !choice.closest->is_foreign())) {
      others.push_back(std::move(choice));
    }
  }
  std::ranges::stable_sort(others, std::greater(), &HostChoice::standing);
  const auto first = std::ranges::find_if(others, [&](const HostChoice& choice) {
    return !m_provisions.has_python || m_provisions.has_python(choice.python.value(), host);
  });
  return first != others.end() ? *first : own;
}

HostChoice FleetChooser::with_own_pythons(const Host& host, bool explains) {
  const auto trials =
      mapped(with_each_python(host), [&](const Host& one) { return trial_of(one); });
  std::vector<HostChoice> choices;
  for (const HostTrial& trial : trials) {
    auto best = best_of(trial, false);
    choices.push_back({trial.order->device, trial.hosts.front().python, false,
                       best || !m_query.exact ? std::move(best) : best_of(trial, true)});
  }
  if (explains && std::ranges::none_of(choices, [](const HostChoice& choice) {
        return choice.chosen.has_value();
      })) {
    for (std::size_t index = 0; index < trials.size(); ++index) {
      choices[index].closest = closest_of(trials[index]);
    }
  }
  return std::move(*std::ranges::max_element(choices, {}, &HostChoice::standing));
}

std::vector<std::size_t> FleetChooser::fitting(const Host& host) {
  const HostChoice& choice = choose(host);
  std::set<std::size_t> places;
  if (!choice.chosen) {
    return {};
  }
  for (const Host& one : choice.python&& choice.is_python_provided
                             ? assuming({host}, *choice.python)
                             : with_each_python(host)) {
    const HostTrial trial = trial_of(one);
    for (std::size_t place = 0; trial.order->device == choice.device && place < m_candidates.size();
         ++place) {
      // Nobody is served by less than the kind of release that they would get now.
      const Candidate& candidate = *m_candidates[place];
      const Candidate& own = *choice.chosen->candidate;
      if (candidate.is_sdist <= own.is_sdist &&
          candidate.build.version.is_prerelease() <= own.build.version.is_prerelease() &&
          screen(trial, place, false).failures == 0 && judge_whole(trial, place).would_do()) {
        places.insert(place);
      }
    }
  }
  return {places.begin(), places.end()};
}

}  // namespace tfget::inline choose
