#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/resolve/pubgrub.hpp"
#include "client/resolve/solver.hpp"

// The projects and requirements that a search has met, and their encoding for PubGrub.
//
// A project, or a set of siblings, is three kinds of package:
//   its place    absent, what is installed, or one of the sibling names
//   a listing    for each name, absent or one of its files; present when the place has that name
//   an extra     off or on
// A requirement limits the place at once, and each listing when that is fetched. So a project that
// stays installed, or that only a constraint names, is never listed.

namespace tfget::inline resolve {

/// One value of one package.
struct Selected {
  PubGrub::Package package;
  std::size_t value;
};

struct ProjectNode;

struct RequirementEdge {
  RequirementPtr requirement;
  ProjectNode* to;
  /// The project and the id of the candidate that have it. Both are null for a root.
  ProjectNode* from = nullptr;
  const Candidate* maker = nullptr;
  /// It holds whenever these do.
  std::vector<PubGrub::Term> premise;
};

struct ListedFiles {
  PubGrub::Package package;
  /// By value, so the first is null.
  std::vector<CandidatePtr> files;
  std::unordered_map<const Candidate*, std::size_t> values;

  /// Whether the candidate is one of its files, and is among `set`.
  bool has(const PubGrub::Values& set, const Candidate& candidate) const;
};

struct ProjectNode {
  static constexpr std::size_t absent = 0;
  static constexpr std::size_t kept = 1;
  static constexpr std::size_t extra_on = 1;

  std::string key;
  Strings names;
  CandidatePtr installed;
  PubGrub::Package place;
  std::map<std::string, ListedFiles> listings;
  std::map<std::string, PubGrub::Package> extras;
  /// The numbers of the edges that lead here, the roots first.
  std::vector<std::size_t> incoming;
  /// Those of the edges that leave, by candidate and extra.
  std::map<std::pair<const Candidate*, std::string>, std::vector<std::size_t>> outgoing;

  /// The value of `place` for one of `names`.
  std::size_t value_of(const std::string& name) const;
};

/// Ends the key of a second node for a family, which holds what its stub depends on.
inline constexpr std::string_view behind_stub = " behind its stub";

class DependencyGraph {
 public:
  DependencyGraph(PubGrub& pubgrub, Provider& provider)
      : m_pubgrub(&pubgrub), m_provider(&provider) {}

  /// Before anything else. Gives the edge's number, which is also its PubGrub::Fact.
  std::size_t add_root(const RequirementPtr& requirement);
  /// Fetches the files of one of a project's names.
  void list(ProjectNode& project, const std::string& name);
  /// The edges of a candidate or of its extra, which are added when first asked for. Null if the
  /// provider finds the candidate of no use.
  const std::vector<std::size_t>* edges_of(ProjectNode& project, const CandidatePtr& candidate,
                                           const Selected& selected, const std::string& extra);

  const RequirementEdge& edge(std::size_t number) const { return m_edges[number]; }
  Requirements requirements(const std::vector<std::size_t>& edges) const;
  /// The edges from the roots to a project.
  std::vector<std::size_t> roots_of(const ProjectNode& project) const;
  /// Null if there is none.
  ProjectNode* find(const std::string& key);

  /// From the facts of PubGrub's proof.
  Conflict conflict(const std::set<PubGrub::Fact>& proof) const;

 private:
  ProjectNode& node_for(const InstallRequirement& requirement, const Candidate* maker);
  std::size_t add(RequirementEdge edge);
  void forbid(std::size_t edge, PubGrub::Term term);
  void limit_place(std::size_t edge);
  void limit_listing(std::size_t edge, const ListedFiles& listing);
  Requirements with_constraints(const RequirementEdge& edge) const;
  PubGrub::Term release_of(const ProjectNode& project, const Selected& selected) const;
  bool is_dead_end(const Requirements& requirements) const;

  PubGrub* m_pubgrub;
  Provider* m_provider;
  std::map<std::string, ProjectNode> m_projects;
  std::deque<RequirementEdge> m_edges;
};

}  // namespace tfget::inline resolve
