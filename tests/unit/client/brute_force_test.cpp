#include <algorithm>
#include <random>

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "tests/unit/client/projects.hpp"
#include "tests/unit/support/expect.hpp"

// The solver and the provider against an oracle that tries every candidate of every project.
//
// A pre-release, a yanked file or a fuller sibling may be taken where some requirement calls for
// it. As in pip, nothing obliges the solver to go looking for an older dependent that does. So what
// it finds must be valid by the lenient rule, and it must find something whenever the strict rule,
// under which only the user can call for them, has a solution.

namespace tfget {
namespace {

const char* const lesser_sibling = "opencv-python-headless";
const char* const fuller_sibling = "opencv-python";

enum class Rule { strict, lenient };
using Picks = std::map<std::string, CandidatePtr>;

struct Oracle {
  /// Keeps only the requirements for which `counts(by, requirement)`.
  template <class Filter>
  Oracle(const Projects& projects, Filter counts) {
    std::ranges::copy_if(projects.request.requirements, std::back_inserter(roots),
                         [&](const Requirement& root) { return counts("", root); });
    for (const auto& [name, candidates] : projects.listed) {
      for (const CandidatePtr& candidate : candidates) {
        slots[family_key(name)].push_back(candidate);
        for (const std::string& text : candidate->build.requires_dist) {
          if (auto need = Requirement::parse(text); counts(candidate->build.title(), need)) {
            needs[candidate->build.title()].push_back(std::move(need));
          }
        }
      }
    }
  }

  /// The requirements that `picks` bring, by project; nothing if one of them is not met.
  std::optional<std::map<std::string, std::vector<const Requirement*>>> walk(const Picks& picks) {
    std::map<std::string, std::vector<const Requirement*>> active;
    std::map<std::string, std::set<std::string>> extras;
    std::vector<const Requirement*> pending;
    pending.reserve(roots.size());
    for (const Requirement& root : roots) {
      pending.push_back(&root);
    }
    while (!pending.empty()) {
      const Requirement* wanted = pending.back();
      pending.pop_back();
      const std::string key = family_key(wanted->name);
      if (std::ranges::count(active[key], wanted) > 0) {
        continue;
      }
      if (!picks.contains(key) || !covers(picks.at(key)->build.name, wanted->name) ||
          !wanted->specifiers.contains(picks.at(key)->build.version)) {
        return std::nullopt;
      }
      active[key].push_back(wanted);
      extras[key].insert(wanted->extras.begin(), wanted->extras.end());
      for (const Requirement& need : needs[picks.at(key)->build.title()]) {
        if (need.applies({}, extras[key])) {
          pending.push_back(&need);
        }
      }
    }
    return active;
  }

  bool may_take(const Candidate& pick, const std::vector<const Requirement*>& active, Rule rule) {
    const auto some = [&](auto test) {
      return std::ranges::any_of(active, [&](const Requirement* each) {
        const bool is_root =
            std::ranges::any_of(roots, [&](const Requirement& root) { return &root == each; });
        return (is_root || rule == Rule::lenient) && test(*each);
      });
    };
    const auto is_final_that_matches = [&](const CandidatePtr& other) {
      return other->build.name == pick.build.name && !other->build.version.is_prerelease() &&
             !other->file.yanked && std::ranges::all_of(active, [&](const Requirement* each) {
               return each->specifiers.contains(other->build.version);
             });
    };
    const auto names_it = [&](const Requirement& each) { return each.name == pick.build.name; };
    return pick.build.isa.empty() &&
           (pick.origin == Origin::installed ||
            ((!pick.file.yanked ||
              some([](const Requirement& each) { return each.specifiers.is_exact(); })) &&
             (!pick.build.version.is_prerelease() ||
              some([](const Requirement& each) { return each.specifiers.names_prerelease(); }) ||
              (rule == Rule::lenient &&
               std::ranges::none_of(slots[family_key(pick.build.name)], is_final_that_matches))) &&
             (some(names_it) || std::ranges::all_of(active, [&](const Requirement* each) {
                return names_it(*each);
              }))));
  }

  /// How many of `picks` are needed; nothing if they are no solution.
  std::optional<std::size_t> count_needed(const Picks& picks, Rule rule) {
    const auto active = walk(picks);
    return active && std::ranges::all_of(*active,
                                         [&](const auto& entry) {
                                           return may_take(*picks.at(entry.first), entry.second,
                                                           rule);
                                         })
               ? std::optional(active->size())
               : std::nullopt;
  }

  bool has_solution(Picks picks = {}) {
    if (picks.size() == slots.size()) {
      return count_needed(picks, Rule::strict).has_value();
    }
    const auto& slot = *std::next(slots.begin(), std::ssize(picks));
    return std::ranges::any_of(slot.second, [&](const CandidatePtr& candidate) {
      picks[slot.first] = candidate;
      return has_solution(picks);
    });
  }

  std::vector<Requirement> roots;
  std::map<std::string, std::vector<CandidatePtr>> slots;
  std::map<std::string, std::vector<Requirement>> needs;
};

/// Fills `projects`, with cycles, and gives what the user asks for.
Strings random_problem(Projects& projects, std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return random() % limit; };
  const auto one_of = [&](const Strings& values) { return values[below(values.size())]; };
  // Only with many versions does the solver come to change its order.
  const bool is_deep = below(4) == 0;
  const Strings names = is_deep ? Strings{"p0", "p1", "p2"}
                                : Strings{"p0", "p1", "p2", lesser_sibling, fuller_sibling};
  const Strings versions =
      is_deep ? Strings{"1", "2", "3", "4", "5", "6", "7"} : Strings{"1", "2", "3rc1", "3"};
  const auto requirement = [&] {
    std::string text = one_of(names);
    text += one_of({"", "", "[x]", "[y]"});
    if (below(5) > 0) {
      text += one_of({"==", "!=", "<=", ">=", ">="});
      text += one_of(versions);
    }
    return text;
  };
  for (const std::string& name : names) {
    for (const std::string& version : versions) {
      Strings needs(below(4));
      for (std::string& need : needs) {
        need = requirement();
        need += one_of({"", "", ";extra=='x'", ";extra=='y'"});
      }
      // A sibling that needs its own family is a stub, which has rules of its own.
      std::erase_if(needs, [&](const std::string& need) {
        return name.starts_with("opencv") && need.starts_with("opencv");
      });
      if (version == "3" && below(3) == 0) {
        continue;
      }
      Candidate& candidate = projects.add(name, version, needs);
      if (const auto kind = below(20); kind < 2) {
        candidate.build.isa = {"avx2"};
      } else if (kind < 4) {
        candidate.file.yanked = "";
      } else if (kind == 4 && name.starts_with("p")) {
        projects.install(candidate);
      }
    }
  }
  return {"p0", requirement(), requirement()};
}

std::variant<std::vector<Choice>, Conflict> solve_for(Projects& projects, const Strings& roots) {
  projects.ask(roots);
  Facts facts;
  CandidateProvider provider(projects.request, projects.env,
                             {&projects.sources, &projects.downloader, &facts});
  return solve(provider.roots(), provider);
}

Strings summary_of(const std::variant<std::vector<Choice>, Conflict>& result) {
  Strings parts;
  if (const auto* conflict = std::get_if<Conflict>(&result)) {
    for (const RequirementPtr& requirement : conflict->all()) {
      parts.push_back(requirement->by + ": " + requirement->str());
    }
  } else {
    for (const Choice& choice : std::get<0>(result)) {
      parts.push_back(choice.candidate->build.title());
    }
  }
  return parts;
}

TEST(Solver, AgreesWithBruteForce) {
  constexpr unsigned problems = 300;
  unsigned solvable = 0;
  for (unsigned seed = 0; seed < problems; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(seed);
    Projects projects;
    Strings roots = random_problem(projects, random);
    const auto result = solve_for(projects, roots);
    const Strings summary = summary_of(result);
    std::ranges::shuffle(roots, random);
    EXPECT_EQ(summary_of(solve_for(projects, roots)), summary);

    Oracle oracle(projects, [](const std::string&, const Requirement&) { return true; });
    if (std::holds_alternative<Conflict>(result)) {
      EXPECT_FALSE(oracle.has_solution());
      // The requirements that it reports are enough to leave no solution.
      Oracle reported(projects, [&](const std::string& by, const Requirement& requirement) {
        return std::ranges::count(summary, by + ": " + requirement.str()) > 0;
      });
      EXPECT_FALSE(reported.has_solution());
      continue;
    }
    ++solvable;
    Picks picks;
    for (const Choice& choice : std::get<0>(result)) {
      picks[family_key(choice.candidate->build.name)] = choice.candidate;
    }
    EXPECT_EQ(oracle.count_needed(picks, Rule::lenient), picks.size());
  }
  EXPECT_GT(solvable, problems / 5);
  EXPECT_LT(solvable, problems * 4 / 5);
}

}  // namespace
}  // namespace tfget
