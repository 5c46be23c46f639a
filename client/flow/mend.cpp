#include "client/flow/mend.hpp"

#include <algorithm>

#include "client/linker/symbol_spans.hpp"
#include "registry/choose/family.hpp"
#include "registry/inspect/binary/symbol_table.hpp"
#include "registry/inspect/library_facts.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/base/trace.hpp"
#include "schema/compat/runtime.hpp"

namespace tfget::inline flow {
namespace {

/// Downloads that differ by less than this are taken as equal.
constexpr std::uint64_t noticeable_download = 100 * limits::mib;

/// What one way of mending adds to a request.
struct Move {
  std::vector<Requirement> asked;
  std::vector<Requirement> held;
  Requirements limits;
  bool reinstall = false;
};

/// Packages that cannot load for one cause, with the ways to mend them, the likeliest first.
struct Ailment {
  Strings packages;
  std::vector<Move> moves;
  /// What to say if there is no move.
  std::string excuse;
  /// Whether only a test can tell if a move helps.
  bool is_guess = false;
  /// To try one at a time, if no move mends them all.
  std::vector<Ailment> parts;
};

Requirement at_version(const Build& build, const char* operation) {
  return Requirement::parse(build.name + operation + build.version.str());
}

const Build& build_in(const Examination& examination, const TargetEnv& env,
                      const std::string& name) {
  const Examined* own =
      find_by(examination.packages, name, [](const Examined& each) { return each.build.name; });
  return own != nullptr ? own->build : env.installed.at(family_key(name))->build;
}

bool names_its_framework(const std::string& name, const std::vector<Mismatch>& mismatches,
                         const Build& build) {
  return likely_framework_of(build) || std::ranges::none_of(build.imports.symbols, is_cpp_symbol) ||
         std::ranges::any_of(mismatches, [&](const Mismatch& each) {
           return each.dependent == name && (each.kind != Mismatch::Kind::symbol);
         });
}

/// `mismatches` are all with one supplier.
Ailment ailment_of(const std::vector<Mismatch>& mismatches, const Examination& examination,
                   const TargetEnv& env) {
  const Build& supplier = build_in(examination, env, mismatches.front().need.value().name);
  Ailment ailment;
  Move dependents{.held = {at_version(supplier, "==")}, .reinstall = true};
  Move alone{.asked = {{supplier.name}}};
  for (const Mismatch& each : mismatches) {
    const Build& dependent = build_in(examination, env, each.dependent);
    add_once(ailment.packages, each.package);
    // Another build of the same version may have other symbols, but not other requirements.
    const bool is_of_build =
        each.kind <= Mismatch::Kind::symbol || each.kind == Mismatch::Kind::label;
    dependents.asked.push_back(is_of_build ? Requirement{dependent.name}
                                           : at_version(dependent, "!="));
    alone.held.push_back(at_version(dependent, "=="));
    InstallRequirement need = each.need.value();
    need.by = dependent.title();
    need.why = each.message;
    need.only_limits = need.is_of_binary = true;
    alone.reinstall |= need.flavour.has_value();
    alone.limits.push_back(shared(std::move(need)));
    if (auto likely = likely_framework_of(dependent);
        likely && likely->name == supplier.name && each.kind == Mismatch::Kind::symbol) {
      alone.limits.push_back(shared({std::move(*likely), dependent.title(), true,
                                     "only those releases export all the symbols that it uses"}));
    }
  }
  ailment.moves = {dependents};
  // A framework is too large to try, so it moves only where something says which release will do.
  if (family_of(supplier.name) == nullptr ||
      std::ranges::all_of(mismatches, [&](const Mismatch& each) {
        return names_its_framework(each.dependent, mismatches,
                                   build_in(examination, env, each.dependent));
      })) {
    ailment.moves.push_back(std::move(alone));
    ailment.moves.push_back({dependents.asked, {}, {}, true});
  }
  // A program notices an older NumPy, or another patch of a runtime, less than a newer library.
  if (family_of(supplier.name) == nullptr) {
    std::swap(ailment.moves[0], ailment.moves[1]);
  }
  for (const Mismatch& each :
       filtered(mismatches, [](const Mismatch& one) { return !one.overwriter.empty(); })) {
    ailment.moves = {{{at_version(supplier, "=="),
                       at_version(build_in(examination, env, each.overwriter), "==")},
                      {},
                      {},
                      true}};
  }
  return ailment;
}

/// Old releases import these without declaring them, since every environment once had them.
std::vector<Requirement> taken_for_granted(const Examined& examined) {
  std::vector<Requirement> lacking;
  for (const auto& [module, project] :
       {std::pair("setuptools", "setuptools"), std::pair("distutils", "setuptools"),
        std::pair("pkg_resources", "setuptools<81")}) {
    if (examined.smoke &&
        contains(examined.smoke->summary, fmt::format("No module named '{}'", module))) {
      lacking.push_back(Requirement::parse(project));
    }
  }
  return lacking;
}

/// Whatever other packages are there.
bool fails_on_host(const Examined& examined) {
  return std::ranges::any_of(examined.judgement.findings, [](const Finding& finding) {
    return finding.effect == Verdict::fails && finding.cause != Cause::link;
  });
}

/// For a package that lacks a dependency, or does not suit the host.
Ailment ailment_of(const Examined& examined, const std::vector<Mismatch>& mismatches) {
  Move supply{examined.unmet, {at_version(examined.build, "==")}};
  for (const Mismatch& each : mismatches) {
    if (const ProviderRule rule = provider_rule(each.library);
        each.package == examined.build.name && !each.need && rule.plugin) {
      const auto likely = likely_framework_of(examined.build);
      supply.asked.push_back(likely && likely->name == rule.packages.front()
                                 ? *likely
                                 : Requirement{rule.packages.front()});
    }
  }
  extend(supply.asked, taken_for_granted(examined));
  Ailment ailment{
      {examined.build.name}, {}, "nothing in its files or its metadata shows what to change"};
  for (const Mismatch& each : mismatches) {
    if (each.package == examined.build.name && !each.need) {
      ailment.excuse = fmt::format(
          "the fault lies with {}, which must come from the system or conda", each.library);
    }
  }
  if (!supply.asked.empty()) {
    ailment.moves.push_back(std::move(supply));
  }
  // Another build is no answer to a library that the system lacks, or that hides the right one.
  const auto lacks_runtime = [&](const Mismatch& each) {
    return each.package == examined.build.name && each.kind == Mismatch::Kind::library &&
           is_runtime_library(each.library);
  };
  if (fails_on_host(examined) || std::ranges::any_of(mismatches, lacks_runtime)) {
    ailment.moves.push_back({{{examined.build.name}}, {}, {}, true});
  }
  if (ailment.moves.empty() && examined.judgement.verdict() != Verdict::fails &&
      examined.build.version == examined.build.version.without_local()) {
    ailment.moves = {{{at_version(examined.build, ">")}}};
    ailment.is_guess = true;
  }
  return ailment;
}

/// A package that does not suit the host comes first, since others may have to follow it.
std::vector<Ailment> ailments_in(const Examination& examination, const TargetEnv& env) {
  const auto fatal = filtered(examination.mismatches, std::mem_fn(&Mismatch::is_fatal));
  std::map<std::string, std::vector<Mismatch>> by_supplier;
  for (const Mismatch& each : fatal) {
    if (each.need) {
      by_supplier[each.need->name].push_back(each);
    }
  }
  std::vector<Ailment> ailments;
  for (const Examined& examined :
       filtered(examination.packages, std::mem_fn(&Examined::cannot_load))) {
    const auto is_explained = [&](const Mismatch& each) {
      return each.package == examined.build.name && each.need;
    };
    if (std::ranges::none_of(fatal, is_explained) ||
        (fails_on_host(examined) && examined.is_framework)) {
      ailments.push_back(ailment_of(examined, fatal));
    }
  }
  for (const auto& [name, mismatches] : by_supplier) {
    Ailment& whole = ailments.emplace_back(ailment_of(mismatches, examination, env));
    for (const std::string& package : whole.packages.size() > 1 ? whole.packages : Strings()) {
      const auto is_its = [&](const Mismatch& each) { return each.package == package; };
      whole.parts.push_back(ailment_of(filtered(mismatches, is_its), examination, env));
      whole.parts.back().moves.resize(family_of(name) != nullptr ? 1
                                                                 : whole.parts.back().moves.size());
    }
  }
  // A guess that fails would undo the rest, and the rest may be all that it takes.
  std::ranges::stable_partition(ailments, std::not_fn(&Ailment::is_guess));
  return ailments;
}

/// Throws if the plan leaves a requirement or a known bound unmet that was not so before.
void expect_nothing_broken(const Plan& plan) {
  const auto outcome = plan.outcome();
  const auto is_unmet = [](const Requirement& each,
                           const std::map<std::string, CandidatePtr>& packages) {
    const CandidatePtr other = lookup(packages, family_key(each.name)).value_or(nullptr);
    return other && !each.specifiers.contains(other->build.version);
  };
  for (const auto& [key, package] : outcome) {
    std::vector<Requirement> requirements =
        mapped(known_bounds(package->build), &Bound::requirement);
    for (const std::string& text : package->build.requires_dist) {
      if (auto each = Requirement::try_parse_published(text);
          each && each->applies(plan.env.markers)) {
        requirements.push_back(std::move(*each));
      }
    }
    for (const Requirement& each : requirements) {
      if (is_unmet(each, outcome) &&
          (package->origin != Origin::installed || !is_unmet(each, plan.env.installed))) {
        fail(ErrorKind::no_fit, "{} needs {}, which a repair would have to change",
             package->build.title(), each.str());
      }
    }
  }
}

using MendCost = std::pair<std::size_t, std::uint64_t>;

MendCost cost_of(const Mend& mend) {
  const auto changes = mend.changes();
  const std::uint64_t bytes =
      sum_of(changes, [](const Step* step) { return step->candidate->file.size.value_or(0); });
  return {changes.size(), bytes / noticeable_download};
}

/// Throws if there is no such plan, or if it would replace what no index can give back.
Mend with_move(Mend mend, const Move& move, const TargetEnv& env, Planner& planner) {
  const auto expect_replaceable = [](const CandidatePtr& held) {
    if (held && is_irreplaceable(*held)) {
      fail(ErrorKind::no_fit, "{} came from a file, a checkout or conda, and is left alone",
           held->build.title());
    }
  };
  for (const Requirement& asked : move.asked) {
    expect_replaceable(lookup(env.installed, family_key(asked.name)).value_or(nullptr));
    // What an earlier move held in place may have to move for a cause of its own.
    std::erase_if(mend.request.constraints, [&](const Requirement& held) {
      const CandidatePtr own = lookup(env.installed, family_key(held.name)).value_or(nullptr);
      return held.name == asked.name && own && held.str() == at_version(own->build, "==").str();
    });
  }
  extend(mend.request.requirements, move.asked);
  extend(mend.request.constraints, filtered(move.held, [&](const Requirement& held) {
           return !includes(mend.request.requirements, held.name, &Requirement::name);
         }));
  extend(mend.request.limits, move.limits);
  mend.request.reinstall |= move.reinstall;
  mend.plan = planner.plan(mend.request, {env}, PlanDepth::preview);
  for (const Step* step : mend.changes()) {
    expect_replaceable(step->replaces);
  }
  expect_nothing_broken(mend.plan);
  return mend;
}

/// Adds the best move for `ailment` to `mend`, or else says why there is none.
void treat(const Ailment& ailment, Mend& mend, Strings& reasons, const TargetEnv& env,
           Planner& planner) {
  std::optional<Mend> best;
  std::string reason = ailment.excuse.empty() ? "no other build was found" : ailment.excuse;
  const MendCost least{mend.changes().size() + 1, cost_of(mend).second};
  for (const Move& move : ailment.moves) {
    if (ailment.is_guess && !mend.mended.empty()) {
      break;
    }
    try {
      Mend next = with_move(mend, move, env, planner);
      if (!next.changes().empty() && (!best || cost_of(next) < cost_of(*best))) {
        best = std::move(next);
      }
    } catch (const Error& error) {
      throw_if_interrupted();
      trace(fmt::format("no mend for {}: {}", join(ailment.packages, ", "), error.what()));
      reason = &move == &ailment.moves.front() && !ailment.is_guess ? error.what() : reason;
    }
    if (best && cost_of(*best) <= least) {
      break;
    }
  }
  if (best) {
    mend = std::move(*best);
    std::ranges::for_each(ailment.packages,
                          [&](const std::string& name) { add_once(mend.mended, name); });
    extend(mend.plan.warnings,
           ailment.is_guess ? Strings{"a newer release is a guess, which only a test can prove"}
                            : Strings());
  } else if (ailment.parts.empty()) {
    reasons.push_back(fmt::format("{}: {}", join_briefly(ailment.packages, 120), reason));
  } else {
    std::ranges::for_each(ailment.parts,
                          [&](const Ailment& part) { treat(part, mend, reasons, env, planner); });
  }
}

}  // namespace

std::vector<const Step*> Mend::changes() const {
  return filtered(addresses_in(plan.steps), [](const Step* step) { return !step->is_kept(); });
}

Strings Mend::pins(bool for_other_tools) const {
  Strings found;
  for (const Step* step : changes()) {
    const Candidate& candidate = *step->candidate;
    if (candidate.build.kind == ArtifactKind::wheel &&
        (step->requested || step->replaces || (step->is_runtime && for_other_tools))) {
      found.push_back(for_other_tools && candidate.is_from_vendor
                          ? fmt::format("{} @ {}", candidate.build.name, candidate.file.url.shown())
                          : at_version(candidate.build, "==").str());
    }
  }
  return found;
}

bool Mend::reinstalls() const {
  return std::ranges::any_of(changes(), [](const Step* step) {
    return step->replaces && step->replaces->build.version.without_local() ==
                                 step->candidate->build.version.without_local();
  });
}

MendSearch find_mend(const Examination& examination, const TargetEnv& env, Request base,
                     Planner& planner) {
  base.requirements.clear();
  base.policy.may_compile = false;
  Mend mend{std::move(base)};
  Strings reasons;
  for (const Ailment& ailment : ailments_in(examination, env)) {
    treat(ailment, mend, reasons, env, planner);
  }
  return {mend.mended.empty() ? std::nullopt : std::optional(std::move(mend)), std::move(reasons)};
}

}  // namespace tfget::inline flow
