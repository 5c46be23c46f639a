#include "client/resolve/solver.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "client/resolve/graph.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

// The decisions of a PubGrub search. pubgrub.hpp has the reasoning, and graph.hpp the encoding.
//
// Order. Pinned projects are decided first, since they cannot give way, and then the rest breadth
// first, from the roots in the order of their names. Each takes the provider's best candidate that
// nothing has ruled out. If that candidate needs another version of a project that is already
// decided, the project gives way and is decided after it. So in `numba numpy`, NumPy goes back a
// release, and Numba does not go back to one from before it stated a limit. A project also gives
// way once it has cost another five candidates at one remove. Of any two, only one gives way, once.
//
// Withheld candidates. A pre-release, a yanked file or a fuller sibling is taken only where some
// requirement calls for it. A project that has only those left waits until no other can be decided,
// and they are then ruled out. If a candidate that is tried later does call for one, the search
// starts again, and this time rules them out only for that dependent's other candidates.

namespace tfget::inline resolve {
namespace {

constexpr int losses_before_giving_way = 5;

/// By a project's key, the dependents whose choice can bring in what is withheld of it.
using Enablers = std::map<std::string, std::set<std::string>>;

/// Of two open projects, the lesser is decided first.
struct Priority {
  bool waits = false;
  /// When it last gave way; 0 if it never has.
  std::size_t turn = 0;
  bool is_unpinned = true;
  /// When it was first asked for; 0 if it never has been.
  std::size_t order = 0;

  auto operator<=>(const Priority&) const = default;
};

/// Where the search stands with one project.
struct ProjectState {
  /// The edges from the roots and from what is decided.
  std::vector<std::size_t> active;
  Priority priority;
  /// The first to ask for it.
  const ProjectNode* parent = nullptr;
  /// The candidate that was last tried, which is decided if `level` is not 0.
  CandidatePtr candidate;
  Selected selected{};
  std::string name;  ///< Of its listing; empty for what is installed.
  std::size_t level = 0;
  std::set<std::string> extras;
  /// What was ruled out for being withheld.
  std::map<PubGrub::Package, PubGrub::Values> set_aside;
};

struct Decision {
  ProjectNode* project;
  /// Empty if it chose the candidate.
  std::string extra;
  const std::vector<std::size_t>* edges;
};

class Search {
 public:
  Search(Provider& provider, Enablers& enablers)
      : m_provider(&provider), m_enablers(&enablers), m_graph(m_pubgrub, provider) {}

  /// Nothing if it has to start again.
  std::optional<std::variant<std::vector<Choice>, Conflict>> run(const Requirements& roots) {
    for (const RequirementPtr& root : roots) {
      activate(m_roots.emplace_back(m_graph.add_root(root)));
    }
    while (!m_must_restart) {
      throw_if_interrupted();
      if (!propagate()) {
        return m_graph.conflict(m_pubgrub.proof());
      }
      if (m_open.empty()) {
        return choices();
      }
      prefetch();
      advance(*m_open.begin()->second);
    }
    return std::nullopt;
  }

 private:
  ProjectState& state(const ProjectNode& project) { return m_states[&project]; }
  Requirements requirements_on(const ProjectNode& project) {
    return m_graph.requirements(state(project).active);
  }
  bool allows(const Selected& selected) const {
    return m_pubgrub.allowed(selected.package).test(selected.value);
  }

  /// The first extra that is asked for and not yet decided; empty if there is none.
  std::string open_extra(const ProjectNode& project) {
    for (const RequirementPtr& requirement : requirements_on(project)) {
      for (const std::string& extra : requirement->extras) {
        if (!requirement->only_limits && !state(project).extras.contains(extra)) {
          return extra;
        }
      }
    }
    return {};
  }

  /// To be called whenever a project's state changes.
  void requeue(ProjectNode& project, bool waits = false, bool gives_way = false) {
    ProjectState& now = state(project);
    const Requirements requirements = requirements_on(project);
    m_open.erase(now.priority);
    now.priority = {waits, gives_way ? ++m_turns : now.priority.turn, !is_pinned(requirements),
                    now.priority.order};
    if (first_request(requirements) != nullptr &&
        (now.level == 0 || !open_extra(project).empty())) {
      m_open[now.priority] = &project;
    }
  }

  void activate(std::size_t number) {
    const RequirementEdge& edge = m_graph.edge(number);
    ProjectState& now = state(*edge.to);
    now.active.push_back(number);
    if (now.priority.order == 0 && !edge.requirement->only_limits) {
      now.priority.order = ++m_asked;
      now.parent = edge.from;
      m_unfetched.push_back(edge.to);
    }
    requeue(*edge.to);
  }

  /// Follows PubGrub in taking decisions back.
  bool propagate() {
    const bool may_be_solved = m_pubgrub.propagate();
    for (; m_decisions.size() > m_pubgrub.level(); m_decisions.pop_back()) {
      const auto& [project, extra, edges] = m_decisions.back();
      for (const std::size_t number : *edges | std::views::reverse) {
        state(*m_graph.edge(number).to).active.pop_back();
        requeue(*m_graph.edge(number).to);
      }
      if (extra.empty()) {
        state(*project).level = 0;
      }
      state(*project).extras.erase(extra);
      requeue(*project);
    }
    return may_be_solved;
  }

  void prefetch() {
    std::vector<Requirements> projects;
    for (const ProjectNode* project : std::exchange(m_unfetched, {})) {
      if (Requirements requirements = requirements_on(*project);
          first_request(requirements) != nullptr) {
        projects.push_back(std::move(requirements));
      }
    }
    if (!projects.empty()) {
      m_provider->prefetch(projects);
    }
  }

  /// Takes one step towards deciding a project. What it adds is propagated before the next.
  void advance(ProjectNode& project) {
    ProjectState& now = state(project);
    if (now.level != 0) {
      return attempt(project, open_extra(project));
    }
    if (now.candidate && !allows(now.selected) && count_loss(project)) {
      return;
    }
    const Requirements requirements = requirements_on(project);
    if (const Selected kept{project.place, ProjectNode::kept};
        allows(kept) && m_provider->keeps(requirements)) {
      now.candidate = project.installed;
      now.selected = kept;
      now.name.clear();
      return attempt(project, "");
    }
    if (!now.priority.waits && m_provider->should_wait(requirements)) {
      return requeue(project, true);
    }
    const std::string name = m_provider->sibling(requirements);
    if (name.empty() || !allows({project.place, project.value_of(name)})) {
      return set_aside(project, {project.place, m_pubgrub.allowed(project.place)});
    }
    if (!project.listings.contains(name)) {
      return m_graph.list(project, name);
    }
    choose_file(project, name, requirements);
  }

  void choose_file(ProjectNode& project, const std::string& name,
                   const Requirements& requirements) {
    const ListedFiles& listing = project.listings.at(name);
    PubGrub::Values left = m_pubgrub.allowed(listing.package);
    left.reset(ProjectNode::absent);
    if (const CandidatePtr best = m_provider->best(
            requirements, [&](const Candidate& each) { return listing.has(left, each); })) {
      ProjectState& now = state(project);
      now.candidate = best;
      now.selected = {listing.package, listing.values.at(best->id())};
      now.name = name;
      return attempt(project, "");
    }
    PubGrub::Values unfit = left;
    for (const CandidatePtr& withheld : m_provider->withheld(requirements)) {
      unfit.reset(listing.values.at(withheld->id()));
    }
    if (unfit.any()) {
      m_pubgrub.add({{listing.package, unfit}});
    } else {
      set_aside(project, {listing.package, left});
    }
  }

  /// Decides on the project's candidate, or on an extra of it, if its requirements allow.
  void attempt(ProjectNode& project, const std::string& extra) {
    ProjectState& now = state(project);
    const bool is_new = !project.outgoing.contains({now.candidate->id(), extra});
    const auto* edges = m_graph.edges_of(project, now.candidate, now.selected, extra);
    if (edges == nullptr) {
      return;
    }
    for (const std::size_t number : *edges) {
      m_must_restart = note_enabler(m_graph.edge(number)) || m_must_restart;
    }
    const std::size_t level = m_pubgrub.level();
    if (is_new && (!propagate() || m_pubgrub.level() != level || !allows(now.selected))) {
      return;
    }
    if (extra.empty()) {
      m_pubgrub.decide(now.selected.package, now.selected.value);
      now.level = m_pubgrub.level();
    } else {
      m_pubgrub.decide(project.extras.at(extra), ProjectNode::extra_on);
      now.extras.insert(extra);
    }
    m_decisions.push_back({&project, extra, edges});
    requeue(project);
    std::ranges::for_each(*edges, [&](std::size_t number) { activate(number); });
    for (const std::size_t number : *edges) {
      if (ProjectNode& other = *m_graph.edge(number).to;
          is_wrong_sibling(other) && give_way(other, project)) {
        return;
      }
    }
  }

  /// Of siblings that offer the same, which one is taken depends on the names that are required.
  bool is_wrong_sibling(const ProjectNode& project) {
    const ProjectState& now = state(project);
    return project.names.size() > 1 && now.level != 0 && !now.name.empty() &&
           m_provider->sibling(requirements_on(project)) != now.name;
  }

  /// For a project whose last candidate has been ruled out. True if another gave way for it.
  bool count_loss(ProjectNode& loser) {
    ProjectState& now = state(loser);
    const CandidatePtr lost = std::exchange(now.candidate, nullptr);
    const std::size_t level = m_pubgrub.decision_against(now.selected.package, now.selected.value);
    if (level == 0) {
      return false;
    }
    ProjectNode& winner = *m_decisions[level - 1].project;
    const bool needed_it = std::ranges::any_of(winner.incoming, [&](std::size_t number) {
      return m_graph.edge(number).maker == lost->id();
    });
    const bool is_its_dependency = std::ranges::any_of(
        now.active, [&](std::size_t number) { return m_graph.edge(number).from == &winner; });
    return (needed_it ||
            (!is_its_dependency && ++m_losses[{&loser, &winner}] == losses_before_giving_way)) &&
           give_way(winner, loser);
  }

  bool give_way(ProjectNode& decided, const ProjectNode& other) {
    if (&decided == &other || !m_reordered.insert(std::minmax(decided.key, other.key)).second) {
      return false;
    }
    m_pubgrub.backtrack(state(decided).level - 1);
    requeue(decided, false, true);
    return true;
  }

  void set_aside(ProjectNode& project, const PubGrub::Term& withheld) {
    ProjectState& now = state(project);
    if (!now.priority.waits) {
      return requeue(project, true);
    }
    now.set_aside.try_emplace(withheld.package, withheld.values).first->second |= withheld.values;
    for (const std::size_t number : project.incoming) {
      note_enabler(m_graph.edge(number));
    }
    std::vector terms{withheld};
    for (const std::string& key : (*m_enablers)[project.key]) {
      if (const ProjectNode* enabler = m_graph.find(key);
          enabler != nullptr && state(*enabler).level != 0) {
        const Selected& selected = state(*enabler).selected;
        terms.push_back(m_pubgrub.is(selected.package, selected.value));
      }
    }
    m_pubgrub.add(terms);
  }

  /// True if the edge would bring in something that was set aside, and that is news.
  bool note_enabler(const RequirementEdge& edge) {
    const ProjectState& target = state(*edge.to);
    if (target.set_aside.empty() || edge.from == nullptr) {
      return false;
    }
    std::vector<std::size_t> others = target.active;
    std::erase_if(others, [&](std::size_t number) {
      return m_graph.edge(number).from == edge.from && m_graph.edge(number).maker != edge.maker;
    });
    Requirements requirements = m_graph.requirements(others);
    requirements.push_back(edge.requirement);
    if (first_request(requirements) == nullptr || !would_take_back(*edge.to, requirements)) {
      return false;
    }
    bool is_news = false;
    for (const ProjectNode* each = edge.from; each != nullptr; each = state(*each).parent) {
      is_news = (*m_enablers)[edge.to->key].insert(each->key).second || is_news;
    }
    return is_news;
  }

  bool would_take_back(const ProjectNode& project, const Requirements& requirements) {
    const auto& aside = state(project).set_aside;
    const std::string name = m_provider->sibling(requirements);
    if (const auto place = aside.find(project.place);
        place != aside.end() &&
        ((place->second.test(ProjectNode::kept) && m_provider->keeps(requirements)) ||
         (!name.empty() && place->second.test(project.value_of(name))))) {
      return true;
    }
    const auto listing = project.listings.find(name);
    if (listing == project.listings.end() || !aside.contains(listing->second.package)) {
      return false;
    }
    const auto is_wanted = [&](const Candidate& candidate) {
      return listing->second.has(aside.at(listing->second.package), candidate) &&
             meets(candidate.build, requirements);
    };
    return std::ranges::any_of(
               listing->second.files,
               [&](const CandidatePtr& file) { return file && is_wanted(*file); }) &&
           m_provider->best(requirements, is_wanted);
  }

  std::optional<PassedOver> passed_over(const ProjectNode& project) {
    const ProjectState& now = state(project);
    const Requirements requirements = requirements_on(project);
    if (now.name.empty() || !is_requested(requirements)) {
      return std::nullopt;
    }
    const ListedFiles& listing = project.listings.at(now.name);
    const Requirements asked = users_own(requirements);
    const CandidatePtr best = m_provider->sibling(asked) != now.name
                                  ? nullptr
                                  : m_provider->best(asked, [](const Candidate&) { return true; });
    if (!best || best->id() == now.candidate->id()) {
      return std::nullopt;
    }
    for (const RequirementPtr& requirement : requirements) {
      if (!meets(best->build, {requirement})) {
        return PassedOver{best, requirement};
      }
    }
    const auto facts = m_pubgrub.facts_against(listing.package, listing.values.at(best->id()));
    for (const std::size_t number : facts) {
      if (const RequirementEdge& own = m_graph.edge(number); own.maker == best->id()) {
        const auto rival = std::ranges::find_if(facts, [&](std::size_t other) {
          return m_graph.edge(other).to == own.to && m_graph.edge(other).from != own.from;
        });
        return PassedOver{best, own.requirement,
                          rival != facts.end() ? m_graph.edge(*rival).requirement : nullptr};
      }
    }
    return PassedOver{best, nullptr};
  }

  Choice choice_of(const ProjectNode& project) {
    Choice choice{state(project).candidate, requirements_on(project), passed_over(project)};
    // A family has one place, so there a stub gives way to what it depends on.
    if (const ProjectNode* real = m_graph.find(project.key + std::string(behind_stub));
        real != nullptr && state(*real).level != 0) {
      choice.candidate = state(*real).candidate;
      extend(choice.requirements, requirements_on(*real));
    }
    return choice;
  }

  std::vector<Choice> choices() {
    std::map<const ProjectNode*, std::vector<std::size_t>> leaving;
    for (const auto& [project, extra, edges] : m_decisions) {
      extend(leaving[project], *edges);
    }
    std::vector<Choice> found;
    std::set<const ProjectNode*> reached;
    std::vector<std::size_t> edges = m_roots;
    for (std::size_t next = 0; next < edges.size(); ++next) {
      const RequirementEdge& edge = m_graph.edge(edges[next]);
      if (edge.requirement->only_limits || !reached.insert(edge.to).second) {
        continue;
      }
      extend(edges, leaving[edge.to]);
      if (!edge.to->key.ends_with(behind_stub)) {
        found.push_back(choice_of(*edge.to));
      }
    }
    return found;
  }

  Provider* m_provider;
  Enablers* m_enablers;
  PubGrub m_pubgrub;
  DependencyGraph m_graph;
  std::vector<std::size_t> m_roots;
  std::map<const ProjectNode*, ProjectState> m_states;
  std::map<Priority, ProjectNode*> m_open;
  /// One for each of PubGrub's levels.
  std::vector<Decision> m_decisions;
  std::vector<const ProjectNode*> m_unfetched;
  std::map<std::pair<const ProjectNode*, const ProjectNode*>, int> m_losses;
  std::set<std::pair<std::string, std::string>> m_reordered;
  std::size_t m_asked = 0;
  std::size_t m_turns = 0;
  bool m_must_restart = false;
};

}  // namespace

Requirements Conflict::all() const {
  Requirements found = dead_end;
  found.insert(found.end(), others.begin(), others.end());
  return found;
}

std::variant<std::vector<Choice>, Conflict> solve(const Requirements& roots, Provider& provider) {
  // The user's come first, and constraints before what they limit.
  std::multimap<std::tuple<bool, bool, std::string, std::string>, RequirementPtr> by_name;
  for (const RequirementPtr& root : roots) {
    by_name.emplace(std::tuple(!root->by.empty(), !root->only_limits, root->name, root->str()),
                    root);
  }
  Requirements sorted;
  std::ranges::copy(std::views::values(by_name), std::back_inserter(sorted));
  for (Enablers enablers;;) {
    if (auto outcome = Search(provider, enablers).run(sorted)) {
      return std::move(*outcome);
    }
  }
}

}  // namespace tfget::inline resolve
