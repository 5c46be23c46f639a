#include "client/resolve/resolution.hpp"

#include <algorithm>

#include "client/resolve/exact.hpp"
#include "client/resolve/explain.hpp"
#include "client/resolve/plan_checks.hpp"
#include "client/resolve/plan_links.hpp"
#include "client/resolve/prefetcher.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/project_source.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline resolve {
namespace {

bool has_unknown_code(const CandidatePtr& candidate) {
  return candidate->knowledge == Knowledge::label && candidate->build.unknown.contains("sass");
}

/// Whether it is compiled, and its metadata leaves open which release of the framework it is for.
bool may_need_another_framework(const CandidatePtr& candidate) {
  const Build& build = candidate->build;
  const auto is_loose = [](const std::string& text) {
    const auto requirement = text.starts_with(flavoured_framework())
                                 ? Requirement::try_parse_published(text)
                                 : std::nullopt;
    return requirement && requirement->name == flavoured_framework() &&
           !requirement->specifiers.is_exact() &&
           (!requirement->marker || requirement->marker->extras().empty());
  };
  return !candidate->is_sdist && !build.tag.is_pure() &&
         std::ranges::any_of(build.requires_dist, is_loose);
}

/// Whether a small download would show if it is of the flavour that is needed.
bool is_cheap_to_tell(const Candidate& candidate, const Requirements& requirements) {
  return candidate.knowledge == Knowledge::name && candidate.is_small && !candidate.is_sdist &&
         std::ranges::any_of(requirements,
                             [](const RequirementPtr& each) { return each->flavour.has_value(); });
}

Strings source_notes(const Plan& plan) {
  Strings notes;
  for (const Step& step : plan.steps) {
    const Candidate& source = *step.candidate;
    if (source.compiles_extension() && !source.unpacked) {
      notes.push_back(
          fmt::format("{} would be compiled against {}, and may then turn out to need more",
                      source.build.name, source.builds_with->name));
    } else if (source.compiles_extension() && !is_source_directory(source)) {
      notes.push_back(
          fmt::format("to share the wheel of {}: {}", source.build.name,
                      shell_command({"tfget", "publish", source.built_wheel.string()})));
    }
  }
  return notes;
}

}  // namespace

Resolution::Resolution(const Request& request, const TargetEnv& env, const PlanningTools& tools)
    : m_request(&request), m_env(&env), m_tools(tools), m_provider(request, env, tools) {}

Plan Resolution::plan(PlanDepth depth) {
  settle_requested(depth);
  for (;;) {
    const std::vector<Choice> choices = solve_with_bounds();
    if (m_provider.build_beside(choices)) {
      continue;
    }
    if (const auto unread = to_read(choices, depth); !unread.empty()) {
      m_provider.read(unread);
    } else if (auto plan = attach_runtime(choices) ? std::nullopt : assemble(choices);
               plan && fetch_and_link(*plan, depth)) {
      extend(plan->warnings, warnings_about(*plan, *m_request));
      return std::move(*plan);
    }
  }
}

void Resolution::fetch(Plan& plan, const std::function<bool(const Candidate&)>& is_wanted) {
  std::vector<CandidatePtr> unfetched;
  for (const Step& step : plan.steps) {
    if (!step.is_kept() && is_wanted(*step.candidate)) {
      unfetched.push_back(step.candidate);
    }
  }
  m_provider.acquire(unfetched);
  for (Step& step : plan.steps) {
    step.candidate = m_provider.known(step.candidate);
  }
}

bool Resolution::link(Plan& plan) {
  bool holds = true;
  std::set<std::pair<std::string, std::string>> pairs;
  for (const Mismatch& mismatch : mismatches_in(plan)) {
    trace(fmt::format("{} would not load: {}", mismatch.package, mismatch.message));
    if (!pairs.emplace(mismatch.dependent, mismatch.need.value().name).second) {
      continue;
    }
    if (m_provider.avoid(mismatch, plan)) {
      holds = false;
    } else {
      add_once(plan.warnings,
               fmt::format("{} will not load: {}", mismatch.package, mismatch.message));
    }
  }
  return holds;
}

bool Resolution::fetch_and_link(Plan& plan, PlanDepth depth) {
  const auto outcome = plan.outcome();
  const auto is_extension = [&](const Candidate& candidate) {
    return std::ranges::any_of(outcome, [&](const auto& other) {
      // Of a package that another tool installed, only the name is known.
      const Build& supplier = other.second->build;
      return imports_from(candidate.build, supplier) ||
             (!candidate.build.imports.libraries.empty() &&
              other.second->knowledge == Knowledge::name &&
              other.second->origin == Origin::installed);
    });
  };
  const auto is_supplier = [&](const Candidate& candidate) {
    return std::ranges::any_of(outcome, [&](const auto& other) {
      return imports_from(other.second->build, candidate.build);
    });
  };
  // A signed extension is not downloaded until what it imports is known to be there.
  const auto waits = [&](const Candidate& candidate) {
    return candidate.listed && !candidate.unpacked && is_extension(candidate) &&
           !is_supplier(candidate);
  };
  fetch(plan, [&](const Candidate& candidate) {
    return depth == PlanDepth::full
               ? !waits(candidate)
               : candidate.knowledge == Knowledge::read &&
                     (candidate.listed ? depth == PlanDepth::exact && is_supplier(candidate)
                                       : is_supplier(candidate) || is_extension(candidate));
  });
  if (!link(plan)) {
    return false;
  }
  if (depth != PlanDepth::full ||
      std::ranges::none_of(plan.steps, [&](const Step& step) { return waits(*step.candidate); })) {
    return true;
  }
  fetch(plan, waits);
  return link(plan);
}

void Resolution::settle_requested(PlanDepth depth) {
  const std::vector<Requirements> requested = m_provider.requested();
  m_provider.list_missing(requested);
  for (const Requirements& requirements : requested) {
    // Another requirement may yet bring the sibling, or name the pre-release, that is to be had.
    const auto waits = [&] {
      return requested.size() > 1 && (m_provider.should_wait(requirements) ||
                                      (m_provider.selection(requirements).ranked.empty() &&
                                       m_provider.has_last_resort(requirements)));
    };
    while (!m_provider.keeps(requirements) && !waits()) {
      const auto& ranked = m_provider.selection(requirements).ranked;
      if (ranked.empty()) {
        m_provider.refuse({requirements});
      }
      const CandidatePtr best = ranked.front().candidate;
      // Which flavour is wanted depends on the other requirements, and its label is enough to ask.
      const bool may_give_way =
          requested.size() > 1 && best->knowledge != Knowledge::name &&
          (best->build.name == flavoured_framework() || FlavourNeed::of(best->build));
      if (may_give_way || !wants_inspection(*best, depth)) {
        break;
      }
      if (depth == PlanDepth::full && !m_request->no_dependencies &&
          is_worth_looking_ahead(*best) && m_tools.downloader->recalled(best) == best) {
        acquire_looking_ahead(best, *m_request, *m_env, m_tools);
      }
      m_provider.read({best});
    }
  }
}

bool Resolution::wants_inspection(const Candidate& requested, PlanDepth depth) const {
  if (depth == PlanDepth::preview && requested.knowledge != Knowledge::name &&
      !requested.is_small && !requested.build.unknown.contains("sass")) {
    return false;
  }
  constexpr std::size_t short_list = 4;
  // With no Python to build it later, only building an sdist now shows whether it would do.
  return requested.knowledge != Knowledge::read &&
         !(requested.is_sdist && (m_env->python || requested.source)) &&
         (m_request->requirements.size() <= short_list ||
          family_of(requested.build.name) != nullptr);
}

bool Resolution::dependencies_must_supply(const std::vector<Choice>& choices) {
  return std::ranges::any_of(choices, [&](const Choice& choice) {
    return is_requested(choice.requirements) &&
           m_provider.runtimes().of(*choice.candidate) == nullptr &&
           m_provider.reconsider(choice, m_provider.runtimes().available()).ranked.empty();
  });
}

std::vector<CandidatePtr> Resolution::to_read(const std::vector<Choice>& choices, PlanDepth depth) {
  const bool reads_all = depth != PlanDepth::preview || dependencies_must_supply(choices);
  std::vector<CandidatePtr> unread;
  for (const auto& [candidate, requirements, passed_over] : choices) {
    if (depth == PlanDepth::preview && candidate->builds_with) {
      continue;
    }
    if (candidate->origin != Origin::installed &&
        (candidate->knowledge != Knowledge::read || m_provider.is_stale(*candidate)) &&
        (reads_all || (is_requested(requirements) && wants_inspection(*candidate, depth)) ||
         is_cheap_to_tell(*candidate, requirements) ||
         m_tools.downloader->recalled(candidate) != candidate)) {
      unread.push_back(candidate);
    }
  }
  // An extension that turns out not to run must not have cost the download of its framework.
  if (const auto doubtful = filtered(unread, has_unknown_code); !doubtful.empty()) {
    return doubtful;
  }
  if (const auto loose = filtered(unread, may_need_another_framework);
      !loose.empty() && includes(unread, flavoured_framework(),
                                 [](const CandidatePtr& each) { return each->build.name; })) {
    return loose;
  }
  // A wheel may yet change the plan, and spare the build.
  if (includes(unread, false, &Candidate::is_sdist)) {
    std::erase_if(unread, std::mem_fn(&Candidate::is_sdist));
  }
  for (const Step& runtime : m_provider.runtimes().steps_for(choices)) {
    if (runtime.candidate->knowledge != Knowledge::read && depth != PlanDepth::preview) {
      unread.push_back(runtime.candidate);
    }
  }
  return unread;
}

bool Resolution::attach_runtime(const std::vector<Choice>& choices) {
  const Provides provides = m_provider.runtimes().provides_with(choices);
  Runtimes& runtimes = m_provider.runtimes();
  return runtimes.forget_misjudged(choices, provides) ||
         std::ranges::any_of(choices, [&](const Choice& choice) {
           return !runtime_needs(choice.candidate->build).empty() &&
                  runtimes.attach(m_provider.reconsider(choice, provides),
                                  extras_in(choice.requirements), provides);
         });
}

std::vector<Choice> Resolution::solve_with_bounds() {
  for (;;) {
    auto outcome = solve(m_provider.roots(), m_provider);
    if (auto* choices = std::get_if<std::vector<Choice>>(&outcome)) {
      for (Choice& choice : *choices) {
        choice.candidate = m_provider.to_install(choice);
      }
      if (!m_provider.merge_siblings(*choices) && !m_provider.insist_on_extras(*choices) &&
          !m_provider.protect_reverse_dependencies(*choices) &&
          !m_provider.add_followers(*choices)) {
        return std::move(*choices);
      }
      continue;
    }
    const Conflict& conflict = std::get<Conflict>(outcome);
    const Requirements all = conflict.all();
    const auto bound = std::ranges::find_if(all, [](const RequirementPtr& requirement) {
      return !requirement->why.empty() && !requirement->is_of_binary;
    });
    if (bound == all.end()) {
      m_provider.refuse(conflict);
    }
    m_provider.waive_bounds((*bound)->name);
  }
}

std::optional<Plan> Resolution::assemble(const std::vector<Choice>& choices) {
  Plan plan{.env = *m_env};
  for (const RequirementPtr& bound : m_provider.broken_bounds(choices)) {
    plan.warnings.push_back(
        fmt::format("{} is known to need {} ({}), which cannot be installed together with the "
                    "other requirements",
                    bound->by, bound->str(), bound->why));
  }
  const Runtimes& runtimes = m_provider.runtimes();
  const Provides& provides = plan.env.provides = runtimes.provides_with(choices);
  for (const Choice& choice : choices) {
    Step step{.candidate = choice.candidate,
              .extras = extras_in(choice.requirements),
              .requested = is_requested(choice.requirements)};
    Selection selection = m_provider.reconsider(choice, provides);
    if (selection.ranked.empty() && !step.is_kept()) {
      m_provider.exclude(
          *choice.candidate,
          replace_all(join(reasons_against(selection.refused.front()), "; "), ";   ", "; "));
      return std::nullopt;
    }
    step.device = selection.device;
    step.judgement =
        (selection.ranked.empty() ? selection.refused : selection.ranked).front().judgement;
    for (const auto& requirement : choice.requirements) {
      if (!requirement->by.empty() && !requirement->only_limits &&
          !includes(step.needed_by, requirement->by)) {
        step.needed_by.push_back(requirement->by);
      }
    }
    step.replaces = step.is_kept() ? nullptr : replaced_by(choice.candidate->build);
    plan.notes.push_back(sibling_note(choice.candidate->build, choice.requirements,
                                      m_provider.sibling_for(choice.requirements)));
    if (step.requested && (!step.is_kept() || choice.passed_over)) {
      plan.notes.push_back(passed_over_note(m_provider.selection(outline_of(choice.requirements)),
                                            *choice.candidate, choice.passed_over));
    }
    if (step.requested && m_request->requirements.size() == 1 && !step.is_kept()) {
      plan.selection = led_by(m_provider.selection(users_own(choice.requirements)), choice);
    }
    step.is_runtime = !step.requested && runtimes.is_part(choice.candidate->build);
    if (const RuntimePlan* runtime = runtimes.of(*choice.candidate)) {
      step.borrowed = runtime->borrowed;
      extend(plan.warnings, runtime->warnings);
    }
    plan.steps.push_back(std::move(step));
  }
  extend(plan.steps, runtimes.steps_for(choices));
  if (m_request->is_exact) {
    remove_unneeded(plan);
  }
  runtimes.protect_reverse_dependencies(plan);
  extend(plan.notes, source_notes(plan));
  plan.notes.push_back(two_cudas_note(plan));
  std::erase(plan.notes, "");
  follow_gpu_plugins(plan);
  require_gpu_if_asked(plan, m_request->policy);
  return plan;
}

CandidatePtr Resolution::replaced_by(const Build& build) const {
  Strings keys = sibling_names(build.name);
  keys.insert(keys.begin(), family_key(build.name));
  for (const std::string& key : keys) {
    if (const auto found = m_env->installed.find(key);
        found != m_env->installed.end() && displaces(build, found->second->build, m_env->markers)) {
      return found->second;
    }
  }
  return nullptr;
}

}  // namespace tfget::inline resolve
