#include "client/resolve/link_needs.hpp"

#include <algorithm>

#include "client/env/environment.hpp"
#include "client/linker/agreement.hpp"
#include "client/linker/symbol_spans.hpp"
#include "registry/choose/family.hpp"
#include "registry/inspect/library_facts.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

/// An index's wheels of one release are built alike, and a registry's need not be.
std::string link_key(const Candidate& candidate) {
  const bool by_release = candidate.origin == Origin::index || !candidate.file.sha256;
  return fmt::format("{} {} {} {}", to_string(candidate.origin), candidate.build.title(),
                     candidate.variant_label(),
                     by_release ? candidate.build_tag : candidate.file.sha256->hex());
}

std::string text_of_need(const RequirementPtr& need) {
  return need->str() + (need->flavour ? need->flavour->key() : "");
}

}  // namespace

bool LinkNeeds::is_framework_staying() const {
  const CandidatePtr held = lookup(m_env->installed, flavoured_framework()).value_or(nullptr);
  return held && std::ranges::none_of(m_request->requirements, [&](const Requirement& each) {
           return each.name == held->build.name &&
                  (m_request->upgrade || !each.specifiers.contains(held->build.version));
         });
}

RequirementPtr LinkNeeds::undeclared_framework_of(const Build& build,
                                                  const Requirements& stated) const {
  const auto is_there = [&](const std::string& name) {
    const auto names_it = [&](const Requirement& each) {
      return family_key(each.name) == family_key(name);
    };
    return m_env->installed.contains(family_key(name)) ||
           std::ranges::any_of(m_request->requirements, names_it) ||
           std::ranges::any_of(stated, [&](const RequirementPtr& each) {
             return !each->only_limits && names_it(*each);
           });
  };
  for (const LibraryNeed& need : build.libraries) {
    const ProviderRule rule = need.from_host() ? provider_rule(need.name) : ProviderRule();
    if (rule.plugin && build.kind == ArtifactKind::wheel && !m_request->no_dependencies &&
        std::ranges::none_of(rule.packages, is_there)) {
      return shared({{rule.packages.front()}, build.title(), false, "it links " + need.name, true});
    }
  }
  return nullptr;
}

Requirements LinkNeeds::of(const Candidate& candidate, const Requirements& stated) {
  Requirements found = lookup(m_needs, link_key(candidate)).value_or(Requirements());
  if (candidate.origin == Origin::installed || m_request->policy.ignored.contains(Cause::link)) {
    return found;
  }
  if (auto need = numpy_need_of(candidate.build)) {
    if (!need->specifiers.contains(Version::parse("2"))) {
      m_mismatched.try_emplace(candidate.build.name, Version::parse("0"));
    }
    // A limit alone would pass over one that is installed.
    const CandidatePtr held = lookup(m_env->installed, need->name).value_or(nullptr);
    need->only_limits =
        m_request->no_dependencies || !held || need->specifiers.contains(held->build.version);
    found.push_back(shared(std::move(*need)));
  }
  if (const RequirementPtr framework = undeclared_framework_of(candidate.build, stated)) {
    found.push_back(framework);
  }
  // The files of a framework that stays tell more than the table does, and at no cost.
  const auto pins_it = [](const RequirementPtr& each) {
    return each->name == flavoured_framework() &&
           (each->specifiers.is_exact() || (each->flavour && each->flavour->flavour.series));
  };
  if (auto likely = is_framework_staying() || std::ranges::any_of(stated, pins_it)
                        ? std::nullopt
                        : likely_framework_of(candidate.build)) {
    found.push_back(shared({std::move(*likely), candidate.build.title(), true,
                            "only those releases export all the symbols that it uses"}));
  }
  return found;
}

bool LinkNeeds::is_evasion(const Candidate& candidate) const {
  const auto newest = m_mismatched.find(candidate.build.name);
  return newest != m_mismatched.end() && candidate.origin == Origin::index &&
         (candidate.is_sdist
              ? candidate.knowledge != Knowledge::read
              : candidate.build.tag.is_pure() && candidate.build.version < newest->second);
}

void LinkNeeds::count_vain_download(const Candidate& candidate, const Mismatch& mismatch) {
  auto& titles = m_fetched_in_vain[candidate.build.name];
  if (candidate.origin == Origin::index && !candidate.is_small &&
      candidate.knowledge == Knowledge::read) {
    titles.insert(candidate.build.title());
  }
  if (titles.size() > most_large_misses) {
    throw NoFit(Error(ErrorKind::no_fit,
                      fmt::format("no builds of {} and {} were found that load together",
                                  mismatch.dependent, mismatch.need.value().name),
                      fmt::format("name the version of {} to try", candidate.build.name),
                      {"downloaded and rejected: " + join(titles, ", "),
                       "the last time, " + mismatch.message}),
                {});
  }
}

/// A registry's builds are linked by what is signed, so trying them all costs no download.
RequirementPtr LinkNeeds::hold_on(const Candidate& supplier, const Candidate& dependent) {
  const CandidatePtr held =
      lookup(m_env->installed, family_key(supplier.build.name)).value_or(nullptr);
  if ((!held && !dependent.is_curated()) || !m_held.insert(supplier.build.name).second) {
    return nullptr;
  }
  const Build& kept = held ? held->build : supplier.build;
  return shared({Requirement::parse(kept.name + "==" + kept.version.str()), kept.title(), true,
                 held ? "is installed, and need not change" : "is chosen, and need not change"});
}

std::optional<LinkNeeds::Lesson> LinkNeeds::learn(const Mismatch& mismatch, const Plan& plan) {
  const auto outcome = plan.outcome();
  const CandidatePtr dependent = lookup(outcome, family_key(mismatch.dependent)).value_or(nullptr);
  const CandidatePtr supplier =
      lookup(outcome, family_key(mismatch.need.value().name)).value_or(nullptr);
  const bool stays = dependent && dependent->origin == Origin::installed;
  if (!dependent || !supplier || m_request->policy.ignored.contains(Cause::link) ||
      (stays && m_request->no_dependencies)) {
    return std::nullopt;
  }
  InstallRequirement stated = mismatch.need.value();
  stated.by = dependent->build.title();
  stated.why = mismatch.message;
  stated.is_of_binary = true;
  stated.only_limits = m_request->no_dependencies || stays;
  const RequirementPtr need = shared(std::move(stated));
  Requirements& known = m_needs[link_key(*dependent)];
  if (includes(known, text_of_need(need), text_of_need) ||
      (m_request->no_dependencies && !includes(plan.steps, supplier, &Step::candidate))) {
    return stays ? std::nullopt : std::optional(Lesson{.excluded = dependent});
  }
  known.push_back(need);
  count_vain_download(*dependent, mismatch);
  count_vain_download(*supplier, mismatch);
  Version& newest =
      m_mismatched.try_emplace(mismatch.dependent, dependent->build.version).first->second;
  newest = std::max(newest, dependent->build.version);

  Lesson lesson{{hold_on(*supplier, *dependent)}};
  if (stays && is_irreplaceable(*dependent)) {
    lesson.roots.push_back(need);
  } else if (stays) {
    lesson.roots.push_back(shared({{dependent->build.name},
                                   supplier->build.title(),
                                   false,
                                   "it is installed, and has to match that build",
                                   true}));
  }
  std::erase(lesson.roots, nullptr);
  return lesson;
}

}  // namespace tfget::inline resolve
