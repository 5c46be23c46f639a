#include "client/resolve/pubgrub.hpp"

#include <algorithm>

namespace tfget::inline resolve {
namespace {

using Terms = std::vector<PubGrub::Term>;

/// Keeps one term for each package, and none that always holds.
void conjoin(Terms& terms, const PubGrub::Term& term) {
  if (const auto same = std::ranges::find(terms, term.package, &PubGrub::Term::package);
      same != terms.end()) {
    same->values &= term.values;
  } else if (!term.values.all()) {
    terms.push_back(term);
  }
}

/// What follows from two incompatibilities that both speak of `pivot`.
Terms resolvent(const Terms& left, const Terms& right, PubGrub::Package pivot) {
  const auto on_pivot = [&](const Terms& terms) -> const PubGrub::Values& {
    return std::ranges::find(terms, pivot, &PubGrub::Term::package)->values;
  };
  Terms terms;
  conjoin(terms, {pivot, on_pivot(left) | on_pivot(right)});
  for (const Terms* side : {&left, &right}) {
    for (const PubGrub::Term& term : *side) {
      if (term.package != pivot) {
        conjoin(terms, term);
      }
    }
  }
  return terms;
}

}  // namespace

PubGrub::Package PubGrub::add_package(std::size_t values) {
  m_packages.push_back({.all = ~Values(values)});
  return m_packages.size() - 1;
}

PubGrub::Term PubGrub::is(Package package, std::size_t value) const {
  return {package, Values(m_packages[package].all.size()).set(value)};
}

const PubGrub::Values& PubGrub::allowed(Package package) const {
  const PackageState& state = m_packages[package];
  return state.assignments.empty() ? state.all : m_trail[state.assignments.back()].allowed;
}

void PubGrub::add(const std::vector<Term>& terms, std::optional<Fact> fact) {
  Incompatibility incompatibility{.fact = fact};
  for (const Term& term : terms) {
    conjoin(incompatibility.terms, term);
  }
  if (std::ranges::all_of(incompatibility.terms,
                          [](const Term& term) { return term.values.any(); })) {
    remember(std::move(incompatibility));
  }
}

void PubGrub::remember(Incompatibility incompatibility) {
  const std::size_t number = m_incompatibilities.size();
  for (const Term& term : incompatibility.terms) {
    m_packages[term.package].incompatibilities.push_back(number);
  }
  m_incompatibilities.push_back(std::move(incompatibility));
  m_unchecked.push_back(number);
}

void PubGrub::assign(Assignment assignment) {
  PackageState& state = m_packages[assignment.package];
  state.assignments.push_back(m_trail.size());
  m_trail.push_back(std::move(assignment));
  for (const std::size_t number : state.incompatibilities) {
    if (!m_incompatibilities[number].is_settled) {
      m_unchecked.push_back(number);
    }
  }
}

void PubGrub::decide(Package package, std::size_t value) {
  ++m_level;
  assign({package, is(package, value).values, m_level, std::nullopt, m_level});
}

void PubGrub::backtrack(std::size_t level) {
  for (; !m_trail.empty() && m_trail.back().level > level; m_trail.pop_back()) {
    m_packages[m_trail.back().package].assignments.pop_back();
  }
  // One that was added late may have only one term open at an earlier level too.
  for (; !m_settled.empty() && m_settled.back().second > level; m_settled.pop_back()) {
    m_incompatibilities[m_settled.back().first].is_settled = false;
    m_unchecked.push_back(m_settled.back().first);
  }
  m_level = level;
}

bool PubGrub::propagate() {
  while (!m_failure && !m_unchecked.empty()) {
    const std::size_t number = m_unchecked.back();
    m_unchecked.pop_back();
    if (!check(number)) {
      resolve_conflict(number);
    }
  }
  return !m_failure;
}

bool PubGrub::check(std::size_t incompatibility) {
  Incompatibility& checked = m_incompatibilities[incompatibility];
  const auto settle = [&] {
    checked.is_settled = true;
    m_settled.emplace_back(incompatibility, m_level);
  };
  if (checked.is_settled) {
    return true;
  }
  const Term* open = nullptr;
  for (const Term& term : checked.terms) {
    const Values& values = allowed(term.package);
    if (!values.intersects(term.values)) {
      settle();
      return true;
    }
    if (!values.is_subset_of(term.values)) {
      if (open != nullptr) {
        return true;
      }
      open = &term;
    }
  }
  if (open == nullptr) {
    return false;
  }
  settle();
  const auto& earlier = m_packages[open->package].assignments;
  assign({open->package, allowed(open->package) - open->values, m_level, incompatibility,
          std::max(earlier.empty() ? 0 : m_trail[earlier.back()].origin,
                   origin_of(incompatibility, open->package))});
  return true;
}

std::size_t PubGrub::satisfier(const Term& term) const {
  return *std::ranges::partition_point(
      m_packages[term.package].assignments,
      [&](std::size_t place) { return !m_trail[place].allowed.is_subset_of(term.values); });
}

std::size_t PubGrub::origin_of(std::size_t incompatibility, Package package) const {
  std::size_t origin = 0;
  for (const Term& term : m_incompatibilities[incompatibility].terms) {
    if (term.package != package) {
      origin = std::max(origin, m_trail[satisfier(term)].origin);
    }
  }
  return origin;
}

void PubGrub::resolve_conflict(std::size_t incompatibility) {
  Incompatibility learned{.terms = m_incompatibilities[incompatibility].terms,
                          .causes = {incompatibility}};
  while (!learned.terms.empty()) {
    std::vector<std::size_t> places;
    places.reserve(learned.terms.size());
    for (const Term& term : learned.terms) {
      places.push_back(satisfier(term));
    }
    std::ranges::sort(places, std::greater());
    const Assignment& latest = m_trail[places.front()];
    if (const std::size_t before = places.size() > 1 ? m_trail[places[1]].level : 0;
        before < latest.level) {
      backtrack(before);
      break;
    }
    // A decision is the first assignment of its level, so this one has a cause.
    const std::size_t cause = latest.cause.value();
    learned.terms = resolvent(learned.terms, m_incompatibilities[cause].terms, latest.package);
    learned.causes.push_back(cause);
  }
  if (learned.terms.empty()) {
    m_failure = m_incompatibilities.size();
  }
  m_unchecked.push_back(incompatibility);
  if (m_failure || learned.causes.size() > 1) {
    remember(std::move(learned));
  }
}

std::optional<std::size_t> PubGrub::exclusion(Package package, std::size_t value) const {
  const auto& assignments = m_packages[package].assignments;
  const auto found = std::ranges::partition_point(
      assignments, [&](std::size_t place) { return m_trail[place].allowed.test(value); });
  return found != assignments.end() ? m_trail[*found].cause : std::nullopt;
}

std::size_t PubGrub::decision_against(Package package, std::size_t value) const {
  const auto cause = exclusion(package, value);
  return cause ? origin_of(*cause, package) : 0;
}

std::set<PubGrub::Fact> PubGrub::facts_against(Package package, std::size_t value) const {
  const auto cause = exclusion(package, value);
  return cause ? facts_behind(*cause) : std::set<Fact>();
}

std::set<PubGrub::Fact> PubGrub::facts_behind(std::size_t incompatibility) const {
  std::set<Fact> facts;
  std::set<std::size_t> seen{incompatibility};
  for (std::vector pending{incompatibility}; !pending.empty();) {
    const Incompatibility& next = m_incompatibilities[pending.back()];
    pending.pop_back();
    if (next.fact) {
      facts.insert(*next.fact);
    }
    for (const std::size_t cause : next.causes) {
      if (seen.insert(cause).second) {
        pending.push_back(cause);
      }
    }
  }
  return facts;
}

}  // namespace tfget::inline resolve
