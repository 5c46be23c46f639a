// What a CandidateProvider turns down beyond the selection itself, and the errors that say so.

#include <algorithm>

#include "client/resolve/explain.hpp"
#include "client/resolve/plan_checks.hpp"
#include "client/resolve/provider.hpp"
#include "client/resolve/publishers.hpp"
#include "registry/choose/built_from.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

/// What is compiled here needs this machine's C library, which a described host may not have.
bool was_built_for_a_newer_system(const Judged& judged) {
  return judged.candidate->is_sdist && judged.candidate->unpacked &&
         std::ranges::any_of(judged.judgement.findings, [](const Finding& finding) {
           return finding.effect == Verdict::fails &&
                  (finding.cause == Cause::glibc || finding.cause == Cause::glibcxx);
         });
}

bool is_distrusted(const Candidate& candidate) {
  return candidate.listed && !candidate.listed->distrust.empty();
}

}  // namespace

bool CandidateProvider::was_withdrawn(const Candidate& installed, bool yank_accepted) {
  const RegistryReader* holder = m_sources->holder_of(installed.build.name);
  if (holder == nullptr || !installed.file.sha256) {
    return false;
  }
  bool is_listed = false;
  for (const CandidatePtr& listed : m_sources->candidates(installed.build.name)) {
    if (listed->file.sha256 == installed.file.sha256) {
      if ((listed->file.yanked && !yank_accepted) || is_distrusted(*listed)) {
        return true;
      }
      is_listed = true;
    }
  }
  const auto deletion =
      is_listed ? std::nullopt : lookup(holder->deletions(), *installed.file.sha256);
  return deletion && (!deletion->is_routine || (deletion->yanked && !yank_accepted));
}

void CandidateProvider::mention_publishers(const Candidate& sdist) {
  for (const auto& [publisher, option, url] :
       offers_of_publishers(sdist.build.name, *m_sources, *m_env, m_request->policy.device)) {
    m_sources->fetcher().reporter().warn(
        fmt::format("{} would have to be built from source; to look among {}, add {}",
                    sdist.build.name, publisher, shell_command({option, url})));
  }
}

CandidatePtr CandidateProvider::with_stand_in(const CandidatePtr& sdist) {
  if (sdist->is_sdist && !sdist->unpacked) {
    mention_publishers(*sdist);
  }
  if (!sdist->is_sdist || sdist->unpacked || m_env->python) {
    return sdist;
  }
  const auto missing = [&](Strings details) {
    return missing_wheel(*sdist, m_env->hosts.front(), std::move(details));
  };
  const auto shows_compiling = [&](const CandidatePtr& other) {
    return other->build.version == sdist->build.version && !other->build.tag.is_pure();
  };
  if (!m_env->stand_in || std::ranges::any_of(candidates(sdist->build.name), shows_compiling)) {
    throw missing({});
  }
  CandidatePtr built;
  try {
    built = m_downloader->acquire(sdist, m_context, m_request->hashes);
  } catch (const Error& error) {
    Strings details = error.details();
    details.insert(details.begin(), error.what());
    throw error.kind() == ErrorKind::failure ? missing(details) : error;
  }
  if (!built->build.tag.is_pure()) {
    throw missing({fmt::format("built here, it gives a wheel for {}", built->build.tag.str())});
  }
  return built;
}

bool CandidateProvider::insist_on_extras(const std::vector<Choice>& choices) {
  for (const auto& [candidate, requirements, passed_over] : choices) {
    const Build& build = candidate->build;
    if (!passed_over || !candidate->dependencies_known ||
        passed_over->candidate->build.version.without_local() <= build.version.without_local()) {
      continue;
    }
    for (const std::string& extra : extras_in(users_own(requirements))) {
      if (!extras_of(*candidate).contains(extra) &&
          extras_of(*known(passed_over->candidate)).contains(extra)) {
        m_roots.push_back(
            shared({Requirement::parse(build.name + ">" + build.version.without_local().str()),
                    "the extra " + extra, true, "that release lacks it", true}));
        return true;
      }
    }
  }
  return false;
}

void CandidateProvider::refuse_release(const Candidate& candidate, const Error& cause) {
  if (candidate.origin == Origin::direct) {
    throw cause.within(candidate.build.title());
  }
  const std::string why = fmt::format("its metadata is invalid: {}", cause.what());
  exclude(candidate, why);
  for (const CandidatePtr& other : candidates(candidate.build.name)) {
    if (other->build.version == candidate.build.version && !other->dependencies_known) {
      exclude(*other, why);
    }
  }
}

void CandidateProvider::refuse(const Conflict& conflict) {
  const Requirements& requirements = conflict.dead_end;
  if (requirements.empty()) {
    throw NoFit(explain_cycle(conflict), {.conflicting = users_part_in(conflict)});
  }
  const SiblingChoice siblings = sibling_for(requirements);
  const std::string& name = siblings.name;
  if (name.empty()) {
    throw NoFit(explain_rivals(conflict, siblings, m_request->policy.device),
                selection(requirements));
  }
  const RegistryReader* holder = m_sources->holder_of(name);
  ConflictFacts facts{selection(requirements),
                      {},
                      holder != nullptr ? holder->address().name : "",
                      m_sources->index() != nullptr,
                      holder != nullptr && !m_sources->is_curated(name)};
  facts.holder_shares = holder != nullptr && holder->policy().shares(name);
  for (const auto& candidate : candidates(name)) {
    facts.versions.insert(candidate->build.version);
  }
  facts.is_named_file = facts.versions.size() == 1 && m_request->direct.contains(family_key(name));
  for (const auto& [sha256, deletion] : holder != nullptr ? holder->deletions() : Deletions()) {
    const auto version =
        deletion.project == name ? version_in(deletion.filename, name) : std::nullopt;
    if (version && facts.selection.ranked.empty() && facts.selection.refused.empty() &&
        meets({.name = name, .version = *version}, requirements)) {
      throw NoFit(Error(ErrorKind::no_fit,
                        fmt::format("in the registry {}, {} {}", facts.holder, deletion.filename,
                                    deletion.text()),
                        "ask for another version"),
                  facts.selection);
    }
  }
  if (facts.versions.empty() && holder != nullptr && holder->policy().denies(name)) {
    throw NoFit(
        Error(
            ErrorKind::no_fit,
            fmt::format("the registry {} denies {}, so no later source was asked for it",
                        facts.holder, name),
            fmt::format("its administrator can run `tfget registry upstream allow DIR {}`", name)),
        facts.selection);
  }
  if (facts.versions.empty() && family_of(name) == nullptr) {
    for (const auto& registry : m_sources->registries()) {
      extend(facts.known_names, registry->projects());
    }
    extend(facts.known_names, known_projects());
  }
  const Error error = explain(conflict, siblings, facts);
  facts.selection.conflicting = users_part_in(conflict);
  // A file that would fit but for the hashes that pin it is wrong, not unsuitable.
  const std::set<Digest> allowed = query_for(requirements).hashes.sha256;
  const auto wrong_hash = [&](const Judged& judged) {
    return !judged.is_foreign() && judged.candidate->file.sha256 &&
           !has_digest_among(*judged.candidate, allowed);
  };

  const auto& refused = facts.selection.refused;
  if (!allowed.empty() && std::ranges::any_of(refused, wrong_hash) &&
      std::ranges::all_of(refused, [&](const Judged& judged) {
        return wrong_hash(judged) || judged.is_foreign();
      })) {
    throw error.as(ErrorKind::integrity);
  }
  // A build that would run but for its signer is a matter of trust, not of fit.
  for (const Judged& judged : refused) {
    if (is_distrusted(*judged.candidate) && judged.judgement.verdict() != Verdict::fails) {
      throw Error(ErrorKind::integrity,
                  fmt::format("{} is not trusted: {}", judged.candidate->build.title(),
                              judged.candidate->listed->distrust),
                  "a publisher that is trusted must publish it", error.details());
    }
  }
  const auto built_in_vain = std::ranges::find_if(refused, was_built_for_a_newer_system);
  throw NoFit(built_in_vain == refused.end()
                  ? error
                  : missing_wheel(*built_in_vain->candidate, m_env->hosts.front(), error.details()),
              facts.selection);
}

}  // namespace tfget::inline resolve
