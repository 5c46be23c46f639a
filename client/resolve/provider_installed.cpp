// What a CandidateProvider does for installed packages that nothing asks for.

#include <algorithm>

#include "client/resolve/provider.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

/// By family, the extras that were installed, or that an installed package asks for.
std::map<std::string, std::set<std::string>> extras_in_use(const TargetEnv& env) {
  std::map<std::string, std::set<std::string>> extras;
  Strings waiting = keys_in(env.installed);
  while (!waiting.empty()) {
    const std::string key = std::move(waiting.back());
    waiting.pop_back();
    const Candidate& package = *env.installed.at(key);
    extras[key].insert(package.installed_extras.begin(), package.installed_extras.end());
    for (const std::string& text : package.build.requires_dist) {
      const auto requirement =
          contains(text, "[") ? Requirement::try_parse_published(text) : std::nullopt;
      if (!requirement || !requirement->applies(env.markers, extras[key])) {
        continue;
      }
      const std::string other = family_key(requirement->name);
      for (const std::string& extra : requirement->extras) {
        if (env.installed.contains(other) && extras[other].insert(extra).second) {
          waiting.push_back(other);
        }
      }
    }
  }
  return extras;
}

/// What an installed package needs of the others.
std::vector<Bound> bounds_of(const Build& installed, const MarkerEnvironment& markers,
                             const std::set<std::string>& extras) {
  std::vector<Bound> bounds = known_bounds(installed);
  if (const auto flavour = Flavour::of(installed.version); flavour && flavour->series) {
    bounds.push_back(
        {Requirement::parse(fmt::format("{}=={}.*", flavoured_framework(), flavour->series->str())),
         "it is installed here"});
  }
  for (const auto& text : installed.requires_dist) {
    if (auto requirement = Requirement::try_parse_published(text);
        requirement && requirement->applies(markers, extras)) {
      bounds.push_back({std::move(*requirement), "it is installed here"});
    }
  }
  return bounds;
}

}  // namespace

Requirements CandidateProvider::broken_bounds(const std::vector<Choice>& choices) const {
  std::map<std::string, const Candidate*> chosen;
  for (const Choice& choice : choices) {
    chosen[family_key(choice.requirements.front()->name)] = choice.candidate.get();
  }
  Requirements broken;
  const auto check = [&](const Build& dependent, Bound bound, bool is_chosen) {
    Requirement& wanted = bound.requirement;
    const Candidate* next = lookup(chosen, family_key(wanted.name)).value_or(nullptr);
    if (next != nullptr &&
        (is_chosen ? m_waived.contains(wanted.name) : next->origin != Origin::installed) &&
        !are_siblings(dependent.name, next->build.name) &&
        stands_for(next->build, wanted.name, Device::cpu) &&
        !wanted.specifiers.contains(next->build.version)) {
      wanted.extras.clear();
      broken.push_back(shared({std::move(wanted), dependent.title(), true, std::move(bound.why)}));
    }
  };
  for (const auto& [key, candidate] : chosen) {
    for (const Bound& bound : known_bounds(candidate->build)) {
      check(candidate->build, bound, true);
    }
  }
  if (m_request->is_exact || std::ranges::all_of(choices, [](const Choice& choice) {
        return choice.candidate->origin == Origin::installed;
      })) {
    return broken;
  }
  for (const auto& [key, extras] : extras_in_use(*m_env)) {
    const Candidate& dependent = *m_env->installed.at(key);
    // One that is chosen has had its say, unless it stays and has extras that nothing asks for now.
    if (!chosen.contains(key) || (chosen[key] == &dependent && !extras.empty())) {
      for (const Bound& bound : bounds_of(dependent.build, m_env->markers, extras)) {
        check(dependent.build, bound, false);
      }
    }
  }
  return broken;
}

bool CandidateProvider::protect_reverse_dependencies(const std::vector<Choice>& choices) {
  const std::size_t before = m_roots.size();
  std::ranges::copy_if(
      broken_bounds(choices), std::back_inserter(m_roots),
      [&](const RequirementPtr& bound) { return !m_waived.contains(bound->name); });
  return m_roots.size() > before;
}

bool CandidateProvider::add_followers(const std::vector<Choice>& choices) {
  const Requirements followers =
      m_request->is_exact ? Requirements() : m_flavours.followers(choices);
  if (followers.empty()) {
    return false;
  }
  extend(m_roots, followers);
  m_selections.clear();
  return true;
}

bool CandidateProvider::avoid(const Mismatch& mismatch, const Plan& plan) {
  const auto lesson = m_links.learn(mismatch, plan);
  if (!lesson) {
    return false;
  }
  if (lesson->excluded) {
    exclude(*lesson->excluded, "link: " + mismatch.message);
  }
  extend(m_roots, lesson->roots);
  m_selections.clear();
  return true;
}

void CandidateProvider::waive_bounds(const std::string& name) {
  std::erase_if(m_roots, [&](const auto& requirement) {
    return !requirement->why.empty() && !requirement->is_of_binary && requirement->name == name;
  });
  m_flavours.leave(name);
  m_waived.insert(name);
}

}  // namespace tfget::inline resolve
