#include "client/resolve/provider.hpp"

#include <algorithm>
#include <ranges>

#include "registry/choose/family.hpp"
#include "registry/choose/project_source.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

constexpr std::size_t parallel_requests = 8;

std::string key_of(const Requirements& requirements) {
  return family_key(requirements.front()->name);
}

template <class Value>
Value value_or_default(const std::map<std::string, Value>& values, const std::string& key) {
  return lookup(values, key).value_or(Value());
}

}  // namespace

CandidateProvider::CandidateProvider(const Request& request, const TargetEnv& env,
                                     const PlanningTools& tools)
    : m_request(&request),
      m_env(&env),
      m_sources(tools.sources),
      m_downloader(tools.downloader),
      m_facts(tools.facts),
      m_excluded(request.excluded),
      m_runtimes(request, env, *tools.sources, *tools.facts),
      m_flavours(request, env),
      m_links(request, env),
      m_context{env.builder(), &env} {
  for (const auto* list : {&request.requirements, &request.constraints}) {
    for (const Requirement& requirement : *list) {
      if (requirement.applies(env.markers)) {
        m_roots.push_back(shared(
            {requirement, value_or_default(request.roles, family_key(requirement.name)).needed_by,
             list == &request.constraints}));
      }
    }
  }
  for (const CandidatePtr& named : request.runtimes) {
    if (named->build.kind == ArtifactKind::wheel) {
      m_roots.push_back(shared({{named->build.name}, "--runtime"}));
    }
  }
  extend(m_roots, m_flavours.roots());
  extend(m_roots, request.limits);
}

std::vector<Requirements> CandidateProvider::requested() const {
  std::vector<Requirements> projects;
  std::map<std::string, std::size_t> places;
  for (const RequirementPtr& requirement : m_roots) {
    const std::string key = family_key(requirement->name);
    if (const auto place = places.find(key); place != places.end()) {
      projects[place->second].push_back(requirement);
    } else if (!requirement->only_limits) {
      places[key] = projects.size();
      projects.push_back({requirement});
    }
  }
  return projects;
}

SiblingChoice CandidateProvider::sibling_for(const Requirements& requirements) const {
  return choose_sibling(requirements, *m_request, *m_env);
}

std::string CandidateProvider::sibling(const Requirements& requirements) {
  return sibling_for(requirements).name;
}

bool CandidateProvider::is_strict(const Requirements& requirements) {
  const std::string name = name_for(requirements);
  return is_held_strictly(name, is_requested(requirements), m_sources->is_curated(name));
}

std::string CandidateProvider::name_for(const Requirements& requirements) const {
  const std::string name = sibling_for(requirements).name;
  return name.empty() ? first_request(requirements)->name : name;
}

Query CandidateProvider::query_for(const Requirements& requirements) {
  const std::string key = key_of(requirements);
  const bool requested = is_requested(requirements);
  Query query{.name = name_for(requirements),
              .extras = extras_in(requirements),
              .hashes = value_or_default(m_request->hashes, key),
              .excluded = m_excluded};
  query.kind = requested ? m_env->kind : ArtifactKind::wheel;
  query.strict = is_strict(requirements);
  query.has_company = m_request->requirements.size() > 1 || !requested;
  query.dependencies_may_supply = !m_request->no_dependencies || query.has_company;
  query.exact = is_pinned(requirements);
  query.names_release = is_pinned(users_own(requirements));
  for (const auto& requirement : requirements) {
    query.names_flavour = query.names_flavour || contains(requirement->specifiers.str(), "+");
    query.names_prerelease = query.names_prerelease || requirement->specifiers.names_prerelease();
  }
  if (key == family_key(m_request->requirements.front().name)) {
    query.digest_prefix = m_request->build;
  }
  if (const auto held = installed(query.name); held && requested && !m_request->upgrade) {
    query.installed_version = held->build.version;
  }
  if (const auto pin = m_request->pins.find(key); pin != m_request->pins.end()) {
    query.installed_version = pin->second.version;
    query.preferred = pin->second.digests;
  }
  m_flavours.steer(query);
  return query;
}

Policy CandidateProvider::policy_for(const Requirements& requirements) {
  Policy policy = m_request->policy;
  policy.may_compile = policy.may_compile && !m_flavours.must_follow(key_of(requirements));
  if (const auto role = m_request->roles.find(key_of(requirements));
      role != m_request->roles.end()) {
    policy.device = role->second.device;
  }
  if (m_request->dependencies_as_of && !is_requested(requirements) &&
      !m_sources->is_curated(first_request(requirements)->name)) {
    policy.exclude_newer =
        std::min(*m_request->dependencies_as_of, policy.exclude_newer.value_or(INT64_MAX));
  }
  return policy;
}

std::string CandidateProvider::builder_abi() const {
  return m_env->builder() != nullptr ? m_env->builder()->interpreter.abi : "";
}

CandidatePtr CandidateProvider::known(const CandidatePtr& candidate) const {
  return m_facts->of(candidate, builder_abi());
}

CandidatePtr CandidateProvider::learn(const CandidatePtr& candidate) {
  m_facts->add(candidate, builder_abi());
  return candidate;
}

void CandidateProvider::exclude(const Candidate& candidate, const std::string& why) {
  m_excluded.add(candidate, why);
  m_selections.clear();
}

std::vector<CandidatePtr> CandidateProvider::candidates(const std::string& name) {
  if (const auto direct = value_or_default(m_request->direct, family_key(name));
      direct &&
      !includes(stub_requirements(direct->build, m_env->markers), name, &Requirement::name)) {
    return {known(direct)};
  }
  std::vector<CandidatePtr> all;
  for (const auto& member : names_to_search(name, m_request->policy.device)) {
    std::ranges::transform(
        m_request->listing ? m_request->listing(member) : m_sources->candidates(member),
        std::back_inserter(all), std::bind_front(&CandidateProvider::known, this));
  }
  return all;
}

const Selection& CandidateProvider::selection(const Requirements& requirements) {
  std::set<std::string> texts;
  for (const auto& requirement : requirements) {
    texts.insert(requirement->str() + (requirement->flavour ? requirement->flavour->key() : "") +
                 (requirement->only_limits ? "?" : "") + (requirement->by.empty() ? "!" : ""));
  }
  const SiblingChoice siblings = sibling_for(requirements);
  const std::string memo = siblings.name + " " + join(texts, " ");
  if (const auto found = m_selections.find(memo); found != m_selections.end()) {
    return found->second;
  }
  if (siblings.name.empty()) {
    return m_selections[memo] = {.siblings = siblings.names};
  }

  const Query query = query_for(requirements);
  std::vector<CandidatePtr> matching = candidates(query.name);
  std::erase_if(matching, [&](const CandidatePtr& candidate) {
    return !meets(candidate->build, requirements) || m_links.is_evasion(*candidate);
  });
  if (matching.empty() && siblings.names.size() > 1) {
    return m_selections[memo] = {.siblings = siblings.names};
  }
  return m_selections[memo] =
             m_runtimes.select(matching, query, policy_for(requirements), m_runtimes.available());
}

Selection CandidateProvider::reconsider(const Choice& choice, const Provides& provides) {
  Query query = query_for(choice.requirements);
  query.dependencies_may_supply = false;
  Policy policy = policy_for(choice.requirements);
  const RuntimePlan* runtime = m_runtimes.of(*choice.candidate);
  policy.runtimes =
      policy.runtimes && runtime == nullptr && choice.candidate->origin != Origin::installed;
  if (runtime != nullptr) {
    std::ranges::copy(std::views::keys(runtime->borrowed), std::back_inserter(query.borrowed));
  }
  return m_runtimes.select({choice.candidate}, query, policy, provides);
}

CandidatePtr CandidateProvider::installed(const std::string& name) {
  return value_or_default(m_env->installed, family_key(name));
}

bool CandidateProvider::keeps_requested(const Candidate& installed,
                                        const Requirements& requirements, bool was_chosen) {
  const Device wanted = policy_for(requirements).device;
  const bool may_want_gpu =
      wanted == Device::gpu || (wanted == Device::automatic && !m_env->hosts.front().gpus.empty());
  if (!m_request->upgrade && (!may_want_gpu || installed.build.uses_cuda() ||
                              selection(requirements).device != Device::gpu)) {
    return true;
  }
  const auto& ranked = selection(requirements).ranked;
  return was_chosen ||
         (!ranked.empty() && ranked.front().candidate->file.sha256 == installed.file.sha256);
}

CandidatePtr CandidateProvider::to_install(const Choice& choice) {
  CandidatePtr chosen = known(choice.candidate);
  CandidatePtr held = installed(chosen->build.name);
  if (!m_request->upgrade || !held || !held->file.sha256 ||
      held->file.sha256 != chosen->file.sha256) {
    return chosen;
  }
  return keeps(choice.requirements, true) ? held : chosen;
}

bool CandidateProvider::keeps(const Requirements& requirements, bool was_chosen) {
  const CandidatePtr held = installed(requirements.front()->name);
  if (!held || !m_excluded.against(*held).empty() || !meets(held->build, requirements) ||
      m_flavours.must_follow(held->build.name)) {
    return false;
  }
  const bool requested = is_requested(requirements);
  Policy policy = policy_for(requirements);
  // Conda has one name for a framework's builds, and `select` tells those with CUDA apart.
  const bool is_condas_framework =
      m_env->conda.brings(*held) && family_of(held->build.name) != nullptr;
  if (const std::string name = sibling(requirements);
      !stands_for(held->build, name, policy.device) ||
      (requested && !is_condas_framework && is_declined_by(held->build, name) &&
       name == first_request(requirements)->name)) {
    return false;
  }
  if (m_env->conda.brings(*held)) {
    policy.runtimes = false;
    return !select({held}, query_for(requirements), policy, m_env->hosts, m_env->provides)
                .ranked.empty();
  }
  const auto has_candidate = [&] { return !selection(requirements).ranked.empty(); };
  if (const auto direct = value_or_default(m_request->direct, key_of(requirements));
      direct && (direct->file.sha256 != held->file.sha256 || is_source_directory(*direct) ||
                 !has_candidate())) {
    return false;
  }
  const bool read = held->knowledge == Knowledge::read;
  if (!requested) {
    // Going back to a release's own time replaces what has moved on, but not the installer's tools.
    const bool outdated = m_request->dependencies_as_of && held->build.name != "pip" &&
                          held->build.name != "setuptools";
    if (outdated && has_candidate()) {
      return false;
    }
    if (!read && !m_request->policy.require_signed) {
      return true;
    }
  }
  const Query query = query_for(requirements);
  // What another tool put in has been neither verified nor judged, so asking for it replaces it.
  if (!read || (requested && m_request->reinstall) ||
      was_withdrawn(*held, !query.digest_prefix.empty()) ||
      m_runtimes.named_one_serves(held->build) ||
      (requested && !keeps_requested(*held, requirements, was_chosen))) {
    return false;
  }
  // What it loads is settled as it is installed, so for another runtime it is installed again.
  policy.runtimes = false;
  return !select({held}, query, policy, m_env->hosts, m_env->provides).ranked.empty();
}

/// The outline's ranking serves whatever versions the dependents ask for. Their own words count
/// only where it has nothing left, and for a framework, whose runtime is sought for the best build.
CandidatePtr CandidateProvider::best(const Requirements& requirements, const Filter& is_allowed) {
  const auto first_of = [&](const Selection& found) -> CandidatePtr {
    const auto first = std::ranges::find_if(found.ranked, [&](const Judged& judged) {
      return is_allowed(*judged.candidate) && !m_links.is_evasion(*judged.candidate) &&
             meets(judged.candidate->build, requirements);
    });
    return first != found.ranked.end() ? first->candidate : nullptr;
  };
  const bool by_outline =
      is_requested(requirements) || !(is_pinned(requirements) || is_strict(requirements));
  const CandidatePtr found = by_outline ? first_of(selection(outline_of(requirements))) : nullptr;
  return found ? found : first_of(selection(requirements));
}

std::vector<CandidatePtr> CandidateProvider::withheld(const Requirements& requirements) {
  const auto comes_with_an_extra = [](const LibraryNeed& need) { return !need.extra.empty(); };
  const Selection& found = selection(requirements);
  std::vector<CandidatePtr> candidates;
  for (const Judged& judged : found.refused) {
    const Candidate& candidate = *judged.candidate;
    if (!judged.is_foreign() && m_excluded.against(candidate).empty() &&
        (candidate.build.version.is_prerelease() || candidate.file.yanked ||
         found.device == Device::gpu ||
         std::ranges::any_of(candidate.build.libraries, comes_with_an_extra))) {
      candidates.push_back(judged.candidate);
    }
  }
  return candidates;
}

bool CandidateProvider::has_last_resort(const Requirements& requirements) {
  return std::ranges::any_of(selection(requirements).refused, [](const Judged& judged) {
    return judged.judgement.verdict() != Verdict::fails && judged.candidate->is_of_index() &&
           (judged.candidate->file.yanked || judged.candidate->build.version.is_prerelease());
  });
}

bool CandidateProvider::should_wait(const Requirements& requirements) {
  const Strings siblings = sibling_names(requirements.front()->name);
  if (siblings.size() == 1) {
    return false;
  }
  const std::string name = name_for(requirements);
  const auto is_fuller = [&](const std::string& other) {
    return covers(other, name) && !covers(name, other);
  };
  if (std::ranges::none_of(siblings, is_fuller) ||
      m_request->direct.contains(key_of(requirements)) || keeps(requirements)) {
    return false;
  }
  // A mirror has only the sibling that was chosen, and the index may be out of reach.
  if (m_sources->holder_of(name) == nullptr &&
      std::ranges::any_of(siblings, [&](const std::string& other) {
        return is_fuller(other) && m_sources->holder_of(other) != nullptr;
      })) {
    return true;
  }
  const Selection& found = selection(requirements);
  return found.ranked.empty() && found.refused.empty();
}

void CandidateProvider::acquire(std::vector<CandidatePtr> candidates) {
  for (CandidatePtr& candidate : candidates) {
    candidate = known(candidate);
    if (is_stale(*candidate)) {
      Candidate unbuilt = revision_of(candidate);
      unbuilt.unpacked.reset();
      unbuilt.knowledge = Knowledge::name;
      candidate = shared(std::move(unbuilt));
    }
    candidate = with_stand_in(candidate);
  }
  for (const CandidatePtr& acquired :
       m_downloader->acquire(std::move(candidates), m_context, m_request->hashes)) {
    learn(acquired);
  }
}

bool CandidateProvider::build_beside(const std::vector<Choice>& choices) {
  m_context.chosen = mapped(choices, &Choice::candidate);
  const std::size_t seen = m_extensions.size();
  for (const CandidatePtr& candidate : m_context.chosen) {
    if (candidate->compiles_extension() && !candidate->source) {
      m_extensions.insert(candidate->id());
    }
  }
  if (m_extensions.size() > seen) {
    m_selections.clear();
  }
  return m_extensions.size() > seen;
}

bool CandidateProvider::is_stale(const Candidate& candidate) const {
  return candidate.unpacked && candidate.built_with != m_context.framework_id(candidate);
}

void CandidateProvider::read(std::vector<CandidatePtr> candidates) {
  std::erase_if(candidates, [&](const CandidatePtr& candidate) {
    return learn(m_downloader->recalled(known(candidate)))->knowledge == Knowledge::read &&
           !is_stale(*known(candidate));
  });
  acquire(std::move(candidates));
  m_selections.clear();
}

std::optional<Requirements> CandidateProvider::requirements_of(const CandidatePtr& listed,
                                                               const std::string& extra) {
  auto found = stated_requirements_of(listed, extra);
  if (found && extra.empty()) {
    extend(*found, filtered(m_links.of(*known(listed), *found), [&](const RequirementPtr& need) {
      return need->is_of_binary || !m_waived.contains(need->name);
    }));
  }
  return found;
}

std::optional<Requirements> CandidateProvider::stated_requirements_of(const CandidatePtr& listed,
                                                                      const std::string& extra) {
  Requirements found = extra.empty() ? m_runtimes.requirements_of(*known(listed)) : Requirements();
  if (m_request->no_dependencies && !m_runtimes.is_part(listed->build)) {
    return found;
  }
  // Reading an old source archive takes a build, and there may be a hundred that fail alike.
  for (Bound& bound : extra.empty() ? known_bounds(listed->build) : std::vector<Bound>()) {
    if (bound.is_needed) {
      const Requirements need{shared({std::move(bound.requirement), listed->build.title()})};
      extend(found, need);
      if (!keeps(need) && selection(need).ranked.empty()) {
        return found;
      }
    }
  }
  const CandidatePtr so_far = known(listed);
  const CandidatePtr described = learn(m_downloader->with_dependencies(
      so_far->source && so_far->dependencies_known ? so_far : with_stand_in(so_far), m_context,
      m_request->hashes));
  const Candidate& candidate = *described;
  const std::string by = candidate.build.title();
  if (const auto need = extra.empty() ? m_flavours.requirement_of(candidate) : nullptr) {
    found.push_back(need);
  }
  if (extra.empty() && candidate.compiles_extension()) {
    found.push_back(shared({*candidate.builds_with, by}));
  }
  const MarkerEnvironment& markers = m_env->markers;
  for (const auto& text : candidate.build.requires_dist) {
    Requirement requirement;
    try {
      requirement = Requirement::parse_published(
          candidate.variant ? candidate.variant->applied_to(text) : text);
      if (requirement.applies(markers) != extra.empty() || !requirement.applies(markers, {extra})) {
        continue;
      }
    } catch (const Error& error) {
      if (candidate.origin == Origin::installed) {
        continue;
      }
      refuse_release(candidate, error);
      return std::nullopt;
    }
    const CandidatePtr direct = value_or_default(m_request->direct, family_key(requirement.name));
    if (direct && known(direct)->lacks_version) {
      requirement.specifiers = {};
    }
    // What was installed from a URL, or a registry's build of it, is all that such a need can get.
    if (!requirement.url.empty() && !direct && !installed(requirement.name) &&
        m_sources->holder_of(requirement.name) == nullptr) {
      throw Error(
          ErrorKind::usage,
          fmt::format("{}: it depends on a URL for {}, which is fetched only if you name it", by,
                      requirement.name),
          "if you trust it, add " + shell_quote(requirement.name + " @ " + requirement.url));
    }
    requirement.url.clear();
    if (m_merged.contains(requirement.name) &&
        !are_siblings(candidate.build.name, requirement.name)) {
      requirement.name = m_merged[requirement.name];
    }
    found.push_back(shared({std::move(requirement), by}));
  }
  for (Bound& bound : extra.empty() ? known_bounds(candidate.build) : std::vector<Bound>()) {
    if (!bound.is_needed && !m_waived.contains(bound.requirement.name)) {
      found.push_back(shared({std::move(bound.requirement), by, true, std::move(bound.why)}));
    }
  }
  return found;
}

void CandidateProvider::list(const std::vector<Requirements>& projects) {
  parallel_for(
      projects.size(), [&](std::size_t index) { candidates(name_for(projects[index])); },
      parallel_requests);
}

std::vector<Requirements> CandidateProvider::list_missing(std::vector<Requirements> projects) {
  std::erase_if(projects, [&](const Requirements& requirements) {
    return m_env->installed.contains(key_of(requirements)) || should_wait(requirements);
  });
  list(projects);
  return projects;
}

void CandidateProvider::prefetch(const std::vector<Requirements>& projects) {
  std::vector<CandidatePtr> likely;
  for (const Requirements& requirements : list_missing(projects)) {
    const CandidatePtr first = best(requirements, [](const Candidate&) { return true; });
    if (!m_request->no_dependencies && first && !first->is_sdist) {
      likely.push_back(first);
    }
  }
  parallel_for(
      likely.size(), [&](std::size_t index) { learn(m_downloader->peeked(known(likely[index]))); },
      parallel_requests);
}

bool CandidateProvider::merge_siblings(const std::vector<Choice>& choices) {
  for (const auto& [candidate, requirements, passed_over] : choices) {
    const std::string& name = candidate->build.name;
    if (!is_behind_stub(name) || m_merged.contains(name) || m_request->direct.contains(name)) {
      continue;
    }
    const std::string key = sibling_names(name).front();
    const auto chosen = std::ranges::find(
        choices, key, [](const Choice& each) { return key_of(each.requirements); });
    // What the user names replaces an installed sibling, and a dependency does not.
    const CandidatePtr held = is_requested(requirements) ? nullptr : installed(key);
    const CandidatePtr rival = chosen != choices.end() ? chosen->candidate : held;
    if (!rival || !displaces(rival->build, candidate->build, m_env->markers)) {
      continue;
    }
    m_merged[name] = rival->build.name;
    for (auto& root : m_roots) {
      if (root->name == name) {
        InstallRequirement renamed = *root;
        renamed.name = rival->build.name;
        root = shared(std::move(renamed));
      }
    }
    return true;
  }
  return false;
}

}  // namespace tfget::inline resolve
