#include "client/smoke/groups.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"

namespace tfget::inline smoke {
namespace {

using DependencyGraph = std::map<std::string, Strings>;

DependencyGraph dependency_graph(const Environment& environment) {
  DependencyGraph graph;
  for (const Installed& package : environment.installed()) {
    const auto extras = package.receipt ? package.receipt->extras : std::set<std::string>();
    Strings& needs = graph[package.metadata.name];
    for (const std::string& text : package.metadata.requires_dist) {
      if (const auto requirement = Requirement::try_parse_published(text);
          requirement && requirement->applies(environment.python().markers, extras)) {
        needs.push_back(requirement->name);
      }
    }
  }
  return graph;
}

/// With `name` itself.
std::set<std::string> reached_from(const std::string& name, const DependencyGraph& graph) {
  std::set<std::string> reached;
  for (Strings waiting{name}; !waiting.empty();) {
    const std::string next = std::move(waiting.back());
    waiting.pop_back();
    if (reached.insert(next).second) {
      extend(waiting, lookup(graph, next).value_or(Strings()));
    }
  }
  return reached;
}

}  // namespace

std::vector<SmokeGroup> group_tasks(const std::vector<SmokeTask*>& tasks,
                                    const Environment& environment) {
  const DependencyGraph graph =
      tasks.size() > 1 ? dependency_graph(environment) : DependencyGraph();
  std::map<const SmokeTask*, std::set<std::string>> reach;
  for (const SmokeTask* task : tasks) {
    reach[task] = reached_from(task->package->metadata.name, graph);
  }
  // A package reaches more than any of its dependencies does, and so comes before them.
  std::vector<SmokeTask*> ordered = tasks;
  std::ranges::stable_sort(ordered, std::greater(),
                           [&](const SmokeTask* task) { return reach[task].size(); });
  std::vector<SmokeGroup> groups;
  for (SmokeTask* task : ordered) {
    const auto home = std::ranges::find_if(groups, [&](const SmokeGroup& group) {
      return reach[group.first].contains(task->package->metadata.name);
    });
    if (home != groups.end() && task->is_plain()) {
      home->members.push_back(task);
    } else {
      groups.push_back({task, {}});
    }
  }
  std::ranges::stable_sort(groups, std::greater(), [](const SmokeGroup& group) {
    const auto binaries = [](const SmokeTask* task) { return task->native.parts.size(); };
    return std::pair(!group.first->test.empty(),
                     binaries(group.first) + sum_of(group.members, binaries));
  });
  return groups;
}

}  // namespace tfget::inline smoke
