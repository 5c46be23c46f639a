#include "client/resolve/chooser.hpp"

#include <algorithm>
#include <ranges>

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/parallel.hpp"

namespace tfget {
namespace {

constexpr std::size_t parallel_requests = 8;

std::string key_of(const Demands& demands) {
  return family_key(demands.front()->requirement.name);
}

template <class Value>
Value value_or_default(const std::map<std::string, Value>& values, const std::string& key) {
  const auto found = values.find(key);
  return found != values.end() ? found->second : Value();
}

}  // namespace

bool is_requested(const Demands& demands) {
  return first_request(demands)->by.empty();
}

Chooser::Chooser(const Request& request, const Destination& destination, Sources& sources,
                 Acquirer& acquirer)
    : m_request(&request),
      m_destination(&destination),
      m_sources(&sources),
      m_acquirer(&acquirer),
      m_runtimes(request, destination, sources) {
  for (const auto* list : {&request.requirements, &request.constraints}) {
    for (const Requirement& requirement : *list) {
      if (requirement.applies(destination.markers)) {
        m_roots.push_back(std::make_shared<Demand>(Demand{
            requirement, value_or_default(request.roles, family_key(requirement.name)).needed_by,
            list == &request.constraints}));
      }
    }
  }
  for (const CandidatePtr& named : request.runtimes) {
    if (named->build.kind == ArtifactKind::wheel) {
      m_roots.push_back(std::make_shared<Demand>(Demand{{named->build.name}, "--runtime"}));
    }
  }
}

std::vector<Demands> Chooser::requested() const {
  std::vector<Demands> projects;
  for (const auto& demand : m_roots) {
    const auto same = std::ranges::find(projects, family_key(demand->requirement.name), key_of);
    if (same != projects.end()) {
      same->push_back(demand);
    } else if (!demand->only_limits) {
      projects.push_back({demand});
    }
  }
  return projects;
}

SiblingChoice Chooser::sibling_for(const Demands& demands) const {
  return choose_sibling(demands, *m_request, *m_destination);
}

std::string Chooser::name_for(const Demands& demands) const {
  const std::string name = sibling_for(demands).name;
  return name.empty() ? first_request(demands)->requirement.name : name;
}

Wish Chooser::wish_for(const Demands& demands) {
  const std::string key = key_of(demands);
  const bool requested = is_requested(demands);
  Wish wish{.name = name_for(demands),
            .extras = extras_in(demands),
            .digests = value_or_default(m_request->hashes, key)};
  wish.kind = requested ? m_destination->kind : ArtifactKind::wheel;
  wish.strict = is_held_strictly(wish.name, requested, m_sources->is_curated(wish.name));
  wish.dependencies_may_supply = !m_request->no_dependencies || m_request->roles.contains(key);
  for (const auto& demand : demands) {
    wish.exact = wish.exact || demand->requirement.specifiers.is_exact();
    wish.names_prerelease =
        wish.names_prerelease || demand->requirement.specifiers.names_prerelease();
  }
  if (key == family_key(m_request->requirements.front().name)) {
    wish.digest_prefix = m_request->build;
  }
  if (const auto installed = value_or_default(m_destination->installed, key);
      installed && requested && !m_request->upgrade) {
    wish.installed_version = installed->build.version;
  }
  if (const auto pin = m_request->pins.find(key); pin != m_request->pins.end()) {
    wish.installed_version = pin->second.version;
    wish.preferred = pin->second.digests;
  }
  return wish;
}

Policy Chooser::policy_for(const Demands& demands) {
  Policy policy = m_request->policy;
  if (const auto role = m_request->roles.find(key_of(demands)); role != m_request->roles.end()) {
    policy.device = role->second.device;
  }
  if (m_request->dependencies_as_of && !is_requested(demands) &&
      !m_sources->is_curated(first_request(demands)->requirement.name)) {
    policy.exclude_newer =
        std::min(*m_request->dependencies_as_of, policy.exclude_newer.value_or(INT64_MAX));
  }
  return policy;
}

std::vector<CandidatePtr> Chooser::all_candidates(const std::string& name) {
  if (const auto direct = value_or_default(m_request->direct, family_key(name));
      direct && std::ranges::count(stub_requirements(direct->build, m_destination->markers), name,
                                   &Requirement::name) == 0) {
    return {direct};
  }
  std::vector<CandidatePtr> all;
  for (const auto& member : names_to_search(name, m_request->policy.device)) {
    std::ranges::move(m_request->listing
                          ? m_request->listing(member)
                          : m_sources->candidates(member, &m_destination->hosts.front()),
                      std::back_inserter(all));
  }
  return all;
}

const Selection& Chooser::selection(const Demands& demands) {
  std::set<std::string> texts;
  for (const auto& demand : demands) {
    texts.insert(demand->requirement.str() + (demand->only_limits ? "?" : ""));
  }
  const SiblingChoice sibling = sibling_for(demands);
  const std::string memo = sibling.name + " " + join(texts, " ");
  if (const auto known = m_selections.find(memo); known != m_selections.end()) {
    return known->second;
  }
  if (sibling.name.empty()) {
    return m_selections[memo] = {.siblings = sibling.names};
  }

  const Wish wish = wish_for(demands);
  std::vector<CandidatePtr> matching = all_candidates(wish.name);
  std::erase_if(matching,
                [&](const CandidatePtr& candidate) { return !meets(candidate->build, demands); });
  if (matching.empty() && sibling.names.size() > 1) {
    return m_selections[memo] = {.siblings = sibling.names};
  }
  for (const CandidatePtr& candidate : matching) {
    candidate->pinned_digests = wish.digests;
    candidate->pinned_hashes = value_or_default(m_request->other_hashes, key_of(demands));
  }
  return m_selections[memo] =
             m_runtimes.select(matching, wish, policy_for(demands), m_runtimes.at_hand());
}

Selection Chooser::reconsider(const Choice& choice, const Supplies& supplies) {
  Wish wish = wish_for(choice.demands);
  wish.dependencies_may_supply = false;
  Policy policy = policy_for(choice.demands);
  const RuntimePlan* runtime = m_runtimes.of(*choice.candidate);
  policy.runtimes =
      policy.runtimes && runtime == nullptr && choice.candidate->origin != Origin::installed;
  if (runtime != nullptr) {
    std::ranges::copy(std::views::keys(runtime->borrowed), std::back_inserter(wish.borrowed));
  }
  return m_runtimes.select({choice.candidate}, wish, policy, supplies);
}

CandidatePtr Chooser::kept(const Demands& demands) {
  CandidatePtr installed = value_or_default(m_destination->installed, key_of(demands));
  if (!installed || !installed->ruled_out.empty() || !meets(installed->build, demands)) {
    return nullptr;
  }
  if (const std::string name = sibling_for(demands).name;
      !stands_for(installed->build, name, policy_for(demands).device) ||
      (is_requested(demands) && is_declined_by(installed->build, name) &&
       name == first_request(demands)->requirement.name)) {
    return nullptr;
  }
  const bool read = installed->knowledge == Knowledge::read;
  const auto direct = value_or_default(m_request->direct, key_of(demands));
  if (direct && (direct->file.sha256 != installed->file.sha256 || offers(demands).empty())) {
    return nullptr;
  }
  if (!is_requested(demands)) {
    // Going back to a release's own time replaces what has moved on, but not the installer's tools.
    const bool outdated = m_request->dependencies_as_of && installed->build.name != "pip" &&
                          installed->build.name != "setuptools";
    if (outdated && !offers(demands).empty()) {
      return nullptr;
    }
    if (!read && !m_request->policy.require_signed) {
      return installed;
    }
  }
  const Wish wish = wish_for(demands);
  // What it loads is settled as it is installed, so for another runtime it is installed again.
  Policy policy = policy_for(demands);
  policy.runtimes = false;
  // What another tool put in has been neither verified nor judged, so asking for it replaces it.
  if (!read || (is_requested(demands) && m_request->reinstall) ||
      was_withdrawn(*installed, !wish.digest_prefix.empty()) ||
      m_runtimes.named_one_serves(installed->build)) {
    return nullptr;
  }
  if (is_requested(demands)) {
    const bool may_want_gpu =
        policy.device == Device::gpu ||
        (policy.device == Device::automatic && !m_destination->hosts.front().gpus.empty());
    if (m_request->upgrade || (may_want_gpu && !installed->build.uses_cuda() &&
                               selection(demands).device == Device::gpu)) {
      const auto& ranked = selection(demands).ranked;
      return !ranked.empty() && ranked.front().candidate->file.sha256 == installed->file.sha256
                 ? installed
                 : nullptr;
    }
  }
  return select({installed}, wish, policy, m_destination->hosts, m_destination->supplies)
                 .ranked.empty()
             ? nullptr
             : installed;
}

std::vector<CandidatePtr> Chooser::offers(const Demands& demands) {
  std::vector<CandidatePtr> found;
  for (const Judged& judged : selection(demands).ranked) {
    found.push_back(judged.candidate);
  }
  return found;
}

bool Chooser::should_wait(const Demands& demands) {
  const Strings siblings = sibling_names(demands.front()->requirement.name);
  if (siblings.size() == 1) {
    return false;
  }
  const std::string name = name_for(demands);
  const auto is_fuller = [&](const std::string& other) {
    return covers(other, name) && !covers(name, other);
  };
  if (std::ranges::none_of(siblings, is_fuller) || m_request->direct.contains(key_of(demands)) ||
      kept(demands)) {
    return false;
  }
  // A mirror has only the sibling that was chosen, and the index may be out of reach.
  if (m_sources->holder_of(name) == nullptr &&
      std::ranges::any_of(siblings, [&](const std::string& other) {
        return is_fuller(other) && m_sources->holder_of(other) != nullptr;
      })) {
    return true;
  }
  const Selection& found = selection(demands);
  return found.ranked.empty() && found.refused.empty();
}

void Chooser::acquire(const std::vector<CandidatePtr>& candidates) {
  for (const CandidatePtr& candidate : candidates) {
    build_with_stand_in(*candidate);
  }
  m_acquirer->acquire(candidates, m_destination->builder());
}

Demands Chooser::demands_of(Candidate& candidate, const std::set<std::string>& extras) {
  Demands demands = m_runtimes.demands_of(candidate);
  if (m_request->no_dependencies && !m_runtimes.is_part(candidate.build)) {
    return demands;
  }
  build_with_stand_in(candidate);
  m_acquirer->learn_dependencies(candidate, m_destination->builder());
  const std::string by = candidate.build.title();
  for (const auto& text : candidate.build.requires_dist) {
    try {
      Requirement requirement = Requirement::parse_published(text);
      if (!requirement.applies(m_destination->markers, extras)) {
        continue;
      }
      if (!requirement.url.empty() && !m_request->direct.contains(family_key(requirement.name))) {
        throw Error(ErrorKind::usage,
                    fmt::format("it depends on a URL for {}, which is fetched only if you name it",
                                requirement.name),
                    "give that wheel's URL as a further requirement");
      }
      if (m_merged.contains(requirement.name) &&
          !are_siblings(candidate.build.name, requirement.name)) {
        requirement.name = m_merged[requirement.name];
      }
      demands.push_back(std::make_shared<Demand>(Demand{std::move(requirement), by}));
    } catch (const Error& error) {
      throw error.within(by);
    }
  }
  for (Bound& bound : known_bounds(candidate.build)) {
    if (!m_waived.contains(bound.requirement.name)) {
      demands.push_back(std::make_shared<Demand>(
          Demand{std::move(bound.requirement), by, true, std::move(bound.why)}));
    }
  }
  return demands;
}

void Chooser::list(const std::vector<Demands>& projects) {
  parallel_for(
      projects.size(), [&](std::size_t index) { all_candidates(name_for(projects[index])); },
      parallel_requests);
}

void Chooser::prefetch(const std::vector<Demands>& projects) {
  std::vector<Demands> needed = projects;
  std::erase_if(needed, [&](const Demands& demands) {
    return m_destination->installed.contains(key_of(demands));
  });
  list(needed);
  std::vector<CandidatePtr> likely;
  for (const Demands& demands : needed) {
    const auto& ranked = selection(demands).ranked;
    if (!m_request->no_dependencies && !ranked.empty() && !ranked.front().candidate->is_sdist) {
      likely.push_back(ranked.front().candidate);
    }
  }
  parallel_for(
      likely.size(), [&](std::size_t index) { m_acquirer->peek_dependencies(*likely[index]); },
      parallel_requests);
}

bool Chooser::protect_bystanders(const std::vector<Choice>& choices) {
  std::map<std::string, const Candidate*> chosen;
  for (const Choice& choice : choices) {
    chosen[key_of(choice.demands)] = choice.candidate.get();
  }
  const std::size_t before = m_roots.size();
  for (const auto& [key, bystander] : m_destination->installed) {
    if (chosen.contains(key)) {
      continue;
    }
    std::vector<Bound> bounds = known_bounds(bystander->build);
    for (const auto& text : bystander->build.requires_dist) {
      if (auto requirement = Requirement::try_parse_published(text);
          requirement && requirement->applies(m_destination->markers)) {
        bounds.push_back({std::move(*requirement), "it is installed here"});
      }
    }
    for (Bound& bound : bounds) {
      const Candidate* next = value_or_default(chosen, family_key(bound.requirement.name));
      if (next != nullptr && next->origin != Origin::installed &&
          !are_siblings(bystander->build.name, next->build.name) &&
          stands_for(next->build, bound.requirement.name, Device::cpu) &&
          !bound.requirement.specifiers.contains(next->build.version) &&
          !m_waived.contains(bound.requirement.name)) {
        bound.requirement.extras.clear();
        m_roots.push_back(std::make_shared<Demand>(Demand{
            std::move(bound.requirement), bystander->build.title(), true, std::move(bound.why)}));
      }
    }
  }
  return m_roots.size() > before;
}

bool Chooser::merge_siblings(const std::vector<Choice>& choices) {
  for (const auto& [candidate, demands] : choices) {
    const std::string& name = candidate->build.name;
    if (!is_behind_stub(name) || m_merged.contains(name) || m_request->direct.contains(name)) {
      continue;
    }
    const std::string key = sibling_names(name).front();
    const auto chosen =
        std::ranges::find(choices, key, [](const Choice& each) { return key_of(each.demands); });
    // What the user names replaces an installed sibling, and a dependency does not.
    const CandidatePtr installed =
        is_requested(demands) ? nullptr : value_or_default(m_destination->installed, key);
    const CandidatePtr rival = chosen != choices.end() ? chosen->candidate : installed;
    if (!rival || !displaces(rival->build, candidate->build, m_destination->markers)) {
      continue;
    }
    m_merged[name] = rival->build.name;
    for (auto& root : m_roots) {
      if (root->requirement.name == name) {
        Demand renamed = *root;
        renamed.requirement.name = rival->build.name;
        root = std::make_shared<Demand>(std::move(renamed));
      }
    }
    return true;
  }
  return false;
}

bool Chooser::waive_bounds(const std::string& name) {
  std::erase_if(m_roots, [&](const auto& demand) {
    return !demand->why.empty() && demand->requirement.name == name;
  });
  return m_waived.insert(name).second;
}

}  // namespace tfget
