#pragma once

#include <boost/dynamic_bitset.hpp>
#include <cstddef>
#include <optional>
#include <set>
#include <vector>

// The core of PubGrub, over packages that each have a fixed, finite list of values. It knows
// nothing of Python, and makes no choice of its own.
//
// A term says that a package takes one of a set of values. "Absent" is a value like any other, so
// there are no negative terms. An incompatibility is a list of terms that cannot all hold: that
// app 2 needs core>=2 is {app in {2}, core in {absent, 1}}.
//
// The partial solution is a trail of assignments. Each narrows the values of one package, either by
// the caller's decision or because an incompatibility had only one term left open. When all of its
// terms hold, the incompatibility is resolved against the causes of its latest assignments, until
// only one term stems from the latest decision. The result is remembered, so that no dead end is
// entered twice, and the decisions that it makes pointless are taken back. If no term is left,
// there is no solution, and the incompatibilities that went into it are the proof.
//
// Packages and incompatibilities may be added at any time. After `propagate` has returned true, no
// incompatibility holds or has just one term open.

namespace tfget::inline resolve {

class PubGrub {
 public:
  using Package = std::size_t;
  using Values = boost::dynamic_bitset<>;
  /// The caller's number for the reason behind an incompatibility.
  using Fact = std::size_t;
  struct Term {
    Package package;
    Values values;
  };

  Package add_package(std::size_t values);
  /// The term that `package` has this value.
  Term is(Package package, std::size_t value) const;
  void add(const std::vector<Term>& terms, std::optional<Fact> fact = {});

  /// False if there is no solution. It may take decisions back.
  bool propagate();
  const Values& allowed(Package package) const;
  /// The value must be allowed, and there must be nothing to propagate.
  void decide(Package package, std::size_t value);
  /// How many decisions stand.
  std::size_t level() const { return m_level; }
  /// Keeps only the first `level` decisions.
  void backtrack(std::size_t level);

  /// The latest decision, counted from 1, that has a part in ruling a value out; 0 if none has.
  std::size_t decision_against(Package package, std::size_t value) const;
  /// The facts behind the incompatibility that ruled a value out.
  std::set<Fact> facts_against(Package package, std::size_t value) const;
  /// The facts that leave no solution, once `propagate` has said so.
  std::set<Fact> proof() const { return facts_behind(m_failure.value()); }

 private:
  struct Incompatibility {
    std::vector<Term> terms;
    std::optional<Fact> fact;
    /// Those that it was derived from.
    std::vector<std::size_t> causes;
    /// Whether one of its terms is known to fail, so that it need not be looked at.
    bool is_settled = false;
  };
  struct Assignment {
    Package package;
    Values allowed;
    std::size_t level;
    /// The incompatibility that it follows from; nothing for a decision.
    std::optional<std::size_t> cause;
    /// The latest decision that it depends on, which may be earlier than `level`.
    std::size_t origin;
  };
  struct PackageState {
    Values all;
    std::vector<std::size_t> assignments;
    std::vector<std::size_t> incompatibilities;
  };

  void remember(Incompatibility incompatibility);
  void assign(Assignment assignment);
  /// False if all of its terms hold.
  bool check(std::size_t incompatibility);
  void resolve_conflict(std::size_t incompatibility);
  /// The place in the trail from which a term holds, as it must.
  std::size_t satisfier(const Term& term) const;
  /// The latest decision behind the terms of an incompatibility on packages other than `package`.
  std::size_t origin_of(std::size_t incompatibility, Package package) const;
  std::optional<std::size_t> exclusion(Package package, std::size_t value) const;
  std::set<Fact> facts_behind(std::size_t incompatibility) const;

  std::vector<PackageState> m_packages;
  std::vector<Incompatibility> m_incompatibilities;
  std::vector<Assignment> m_trail;
  /// Each settled incompatibility, with the level at which it was found to be.
  std::vector<std::pair<std::size_t, std::size_t>> m_settled;
  std::vector<std::size_t> m_unchecked;
  std::size_t m_level = 0;
  std::optional<std::size_t> m_failure;
};

}  // namespace tfget::inline resolve
