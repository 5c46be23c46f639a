#include "client/resolve/graph.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

constexpr std::size_t first_name = ProjectNode::kept + 1;

PubGrub::Term negated(PubGrub::Term term) {
  term.values.flip();
  return term;
}

}  // namespace

bool ListedFiles::has(const PubGrub::Values& set, const Candidate& candidate) const {
  const auto found = values.find(candidate.id());
  return found != values.end() && set.test(found->second);
}

std::size_t ProjectNode::value_of(const std::string& name) const {
  return first_name + static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
}

ProjectNode* DependencyGraph::find(const std::string& key) {
  const auto found = m_projects.find(key);
  return found != m_projects.end() ? &found->second : nullptr;
}

ProjectNode& DependencyGraph::node_for(const InstallRequirement& requirement,
                                       const Candidate* maker) {
  std::string key = family_key(requirement.name);
  if (maker != nullptr && are_siblings(maker->build.name, requirement.name) &&
      key == family_key(maker->build.name)) {
    key += behind_stub;
  }
  if (ProjectNode* known = find(key)) {
    return *known;
  }
  const Strings names = sibling_names(requirement.name);
  const ProjectNode project{.key = key,
                            .names = names,
                            .installed = m_provider->installed(requirement.name),
                            .place = m_pubgrub->add_package(first_name + names.size())};
  if (!project.installed) {
    m_pubgrub->add({m_pubgrub->is(project.place, ProjectNode::kept)});
  }
  return m_projects.emplace(key, project).first->second;
}

Requirements DependencyGraph::requirements(const std::vector<std::size_t>& edges) const {
  return mapped(edges, [&](std::size_t number) { return m_edges[number].requirement; });
}

std::vector<std::size_t> DependencyGraph::roots_of(const ProjectNode& project) const {
  return {project.incoming.begin(), std::ranges::find_if(project.incoming, [&](std::size_t number) {
            return m_edges[number].from != nullptr;
          })};
}

/// Asking for a sibling brings the constraints on that name to bear on whatever stands for it.
Requirements DependencyGraph::with_constraints(const RequirementEdge& edge) const {
  Requirements found{edge.requirement};
  if (edge.to->names.size() > 1 && !edge.requirement->only_limits) {
    for (const RequirementPtr& root : requirements(roots_of(*edge.to))) {
      if (root->only_limits && root->why.empty() && root->name == edge.requirement->name) {
        found.push_back(root);
      }
    }
  }
  return found;
}

void DependencyGraph::forbid(std::size_t edge, PubGrub::Term term) {
  std::vector<PubGrub::Term> terms = m_edges[edge].premise;
  terms.push_back(std::move(term));
  m_pubgrub->add(terms, edge);
}

void DependencyGraph::limit_place(std::size_t edge) {
  const InstallRequirement& requirement = *m_edges[edge].requirement;
  const ProjectNode& project = *m_edges[edge].to;
  const bool asks = !requirement.only_limits;
  const Device device = m_provider->device();
  PubGrub::Values unmet(first_name + project.names.size());
  unmet[ProjectNode::absent] = asks;
  for (const std::string& name : project.names) {
    unmet[project.value_of(name)] = asks && !covers(name, requirement.name, device);
  }
  if (project.installed) {
    const Build& build = project.installed->build;
    unmet[ProjectNode::kept] = !meets(build, with_constraints(m_edges[edge])) ||
                               (asks && !stands_for(build, requirement.name, device));
  }
  forbid(edge, {project.place, std::move(unmet)});
}

void DependencyGraph::limit_listing(std::size_t edge, const ListedFiles& listing) {
  const Requirements limits = with_constraints(m_edges[edge]);
  PubGrub::Values unmet(listing.files.size());
  for (std::size_t value = 1; value < listing.files.size(); ++value) {
    unmet[value] = !meets(listing.files[value]->build, limits);
  }
  forbid(edge, {listing.package, std::move(unmet)});
}

std::size_t DependencyGraph::add(RequirementEdge edge) {
  const std::size_t number = m_edges.size();
  ProjectNode& project = *edge.to;
  const RequirementPtr requirement = edge.requirement;
  m_edges.push_back(std::move(edge));
  project.incoming.push_back(number);
  limit_place(number);
  for (const auto& [name, listing] : project.listings) {
    limit_listing(number, listing);
  }
  for (const std::string& extra : requirement->extras) {
    if (!requirement->only_limits) {
      const auto [entry, is_new] = project.extras.try_emplace(extra);
      entry->second = is_new ? m_pubgrub->add_package(2) : entry->second;
      forbid(number, m_pubgrub->is(entry->second, ProjectNode::absent));
    }
  }
  return number;
}

std::size_t DependencyGraph::add_root(const RequirementPtr& requirement) {
  return add({requirement, &node_for(*requirement, nullptr)});
}

void DependencyGraph::list(ProjectNode& project, const std::string& name) {
  std::vector<CandidatePtr> files = m_provider->candidates(name);
  files.insert(files.begin(), nullptr);
  ListedFiles& listing = project.listings[name];
  listing = {m_pubgrub->add_package(files.size()), std::move(files)};
  for (std::size_t value = 1; value < listing.files.size(); ++value) {
    listing.values.emplace(listing.files[value]->id(), value);
  }
  const PubGrub::Term named = m_pubgrub->is(project.place, project.value_of(name));
  const PubGrub::Term absent = m_pubgrub->is(listing.package, ProjectNode::absent);
  m_pubgrub->add({named, absent});
  m_pubgrub->add({negated(named), negated(absent)});
  for (const std::size_t edge : project.incoming) {
    limit_listing(edge, listing);
  }
}

/// The files of one release on an index are taken to have the same dependencies, as pip does. So a
/// release that fails is read once, and its sdist is not built.
PubGrub::Term DependencyGraph::release_of(const ProjectNode& project,
                                          const Selected& selected) const {
  PubGrub::Term term = m_pubgrub->is(selected.package, selected.value);
  for (const auto& [name, listing] : project.listings) {
    if (listing.package != selected.package) {
      continue;
    }
    const Candidate& read = *listing.files[selected.value];
    for (std::size_t value = 1; value < listing.files.size(); ++value) {
      const Candidate& other = *listing.files[value];
      if (other.origin == Origin::index && read.origin == Origin::index &&
          other.build.version == read.build.version && other.build.name == read.build.name &&
          other.variant_label() == read.variant_label() &&
          (!other.dependencies_known ||
           (read.dependencies_known && other.build.requires_dist == read.build.requires_dist))) {
        term.values.set(value);
      }
    }
  }
  return term;
}

const std::vector<std::size_t>* DependencyGraph::edges_of(ProjectNode& project,
                                                          const CandidatePtr& candidate,
                                                          const Selected& selected,
                                                          const std::string& extra) {
  if (const auto known = project.outgoing.find({candidate->id(), extra});
      known != project.outgoing.end()) {
    return &known->second;
  }
  const std::optional<Requirements> found = m_provider->requirements_of(candidate, extra);
  if (!found) {
    return nullptr;
  }
  std::vector premise{release_of(project, selected)};
  if (!extra.empty()) {
    premise.push_back(m_pubgrub->is(project.extras.at(extra), ProjectNode::extra_on));
  }
  // What a build's own binaries call for, such as a runtime, says nothing of its release.
  std::vector own = premise;
  own.front() = m_pubgrub->is(selected.package, selected.value);
  std::vector<std::size_t>& edges = project.outgoing[{candidate->id(), extra}];
  for (const RequirementPtr& requirement : *found) {
    edges.push_back(add({requirement, &node_for(*requirement, candidate.get()), &project,
                         candidate->id(), requirement->is_of_binary ? own : premise}));
  }
  return &edges;
}

bool DependencyGraph::is_dead_end(const Requirements& requirements) const {
  return first_request(requirements) != nullptr && !m_provider->keeps(requirements) &&
         !m_provider->best(requirements, [](const Candidate&) { return true; });
}

/// The dead end is the first that the proof's edges make, taking of each dependent the candidate
/// that was tried first. The provider confirms it, so that it is true whatever the search did.
Conflict DependencyGraph::conflict(const std::set<PubGrub::Fact>& proof) const {
  std::map<const ProjectNode*, std::vector<std::size_t>> leading;
  std::vector<std::size_t> dead_end;
  for (const std::size_t number : proof) {
    const RequirementEdge& next = m_edges[number];
    std::vector<std::size_t>& edges =
        leading.try_emplace(next.to, roots_of(*next.to)).first->second;
    const bool is_later_try = std::ranges::any_of(edges, [&](std::size_t earlier) {
      return m_edges[earlier].from == next.from && m_edges[earlier].maker != next.maker;
    });
    if (is_later_try) {
      continue;
    }
    if (next.from != nullptr) {
      edges.push_back(number);
    }
    if (is_dead_end(requirements(edges))) {
      dead_end = edges;
      break;
    }
  }
  std::vector<std::size_t> others;
  std::ranges::set_difference(proof, dead_end, std::back_inserter(others));
  return {requirements(dead_end), requirements(others)};
}

}  // namespace tfget::inline resolve
