#include "client/lock/locked_planner.hpp"

#include <algorithm>
#include <ranges>

#include "client/resolve/explain.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline lock {
namespace {

constexpr std::size_t parallel_requests = 8;

/// The families that some step names as a dependency, under any marker or extra.
std::set<std::string> depended_on(const Plan& plan) {
  std::set<std::string> keys;
  for (const Step& step : plan.steps) {
    for (const auto& text : step.candidate->build.requires_dist) {
      const auto requirement = Requirement::try_parse_published(text);
      if (requirement && requirement->name != step.candidate->build.name) {
        keys.insert(family_key(requirement->name));
      }
    }
  }
  return keys;
}

/// No selection is made among a lock's runtimes, so what one would refuse is refused here.
void expect_acceptable(const Candidate& runtime, const Policy& policy) {
  if (runtime.file.yanked) {
    throw Error(
        ErrorKind::no_fit,
        fmt::format("the locked {} was yanked: {}", runtime.build.title(), *runtime.file.yanked),
        "lock again");
  }
  if (policy.require_signed && !runtime.listed) {
    fail(ErrorKind::no_fit, "the locked {} is not signed, and --require-signed was given",
         runtime.build.title());
  }
}

bool has_build(const LockedOffer& offer, const std::string& prefix) {
  return prefix.empty() || std::ranges::any_of(offer.picks, [&](const LockedPick& pick) {
           return pick.candidate->file.sha256.value().hex().starts_with(prefix);
         });
}

}  // namespace

std::vector<CandidatePtr> LockedPlanner::find_all(const LockedOffer& offer, const Policy& policy) {
  std::vector<CandidatePtr> wanted = mapped(offer.picks, &LockedPick::candidate);
  extend(wanted, offer.runtimes);
  std::vector<CandidatePtr> found(wanted.size());
  parallel_for(
      found.size(),
      [&](std::size_t index) {
        const Candidate& locked = *wanted[index];
        const auto known = m_found.find(locked.file.sha256.value());
        const auto artifact = m_lock.artifacts.find(*locked.file.sha256);
        const bool is_signed = artifact != m_lock.artifacts.end() && artifact->second.signer;
        found[index] = known != m_found.end()
                           ? known->second
                           : m_finder.find(locked, is_signed ? &*artifact->second.signer : nullptr,
                                           offer.env->hosts, policy.require_signed);
      },
      parallel_requests);
  for (std::size_t i = 0; i < found.size(); ++i) {
    m_found.emplace(wanted[i]->file.sha256.value(), found[i]);
  }
  return found;
}

Plan LockedPlanner::plan_offer(Request request, const LockedOffer& offer, PlanDepth depth,
                               const Check& check) {
  request.lock_file.reset();
  request.no_dependencies = true;
  const std::vector<CandidatePtr> found = find_all(offer, request.policy);
  for (const CandidatePtr& runtime : found | std::views::drop(offer.picks.size())) {
    expect_acceptable(*runtime, request.policy);
    request.runtimes.push_back(runtime);
  }
  for (std::size_t i = 0; i < offer.picks.size(); ++i) {
    const LockedPick& pick = offer.picks[i];
    const Build& build = pick.candidate->build;
    const std::string key = family_key(build.name);
    // --build speaks of the first requirement.
    const bool is_named = !request.build.empty() &&
                          pick.candidate->file.sha256.value().hex().starts_with(request.build);
    request.requirements.insert(
        is_named ? request.requirements.begin() : request.requirements.end(),
        {.name = build.name,
         .specifiers = pick.candidate->source ? Specifiers()
                                              : Specifiers::parse("==" + build.version.str())});
    request.direct[key] = found[i];
    request.roles[key] = {pick.requested ? "" : m_name, pick.device};
  }
  for (const LockedPick& pick : offer.from_conda) {
    const std::string& name = pick.candidate->build.name;
    request.requirements.push_back({.name = name});
    request.roles[family_key(name)] = {pick.requested ? "" : m_name, pick.device};
  }
  Plan plan = check(request, *offer.env);
  if (offer.host == nullptr && depth != PlanDepth::preview) {
    // Another tool's lock does not say what was asked for. What nothing else needs must have been.
    const std::set<std::string> needed = depended_on(plan);
    for (auto& [key, role] : request.roles) {
      role.needed_by = needed.contains(key) ? role.needed_by : "";
    }
    plan = check(request, *offer.env);
  }
  plan.warnings.insert(plan.warnings.end(), offer.warnings.begin(), offer.warnings.end());
  if (offer.host != nullptr && m_lock.hosts.size() > 1) {
    plan.notes.push_back(
        fmt::format("these are the files that {} has for the host {}", m_name, offer.host->name));
  }
  return plan;
}

void LockedPlanner::refuse(const std::vector<LockedOffer>& offers) const {
  const LockedOffer& closest = offers.front();
  const std::string name = closest.refusals.refused.front().candidate->build.name;
  Selection rejected{closest.refusals.device};
  std::set<std::string> seen;
  for (const LockedOffer& offer : offers) {
    for (const Judged& judged : offer.refusals.refused) {
      if (offer.env == closest.env &&
          family_key(judged.candidate->build.name) == family_key(name) &&
          seen.insert(label_of(*judged.candidate)).second) {
        rejected.refused.push_back(judged);
      }
    }
  }
  throw NoFit(
      Error(ErrorKind::no_fit,
            fmt::format("no build of {} in {} fits{}", name, m_name,
                        rejected.device == Device::gpu ? " with the GPU as the wanted device" : ""),
            "lock again, with this host among the --host files", describe_refusals(rejected)),
      rejected);
}

Plan LockedPlanner::plan(const Request& request, const std::vector<TargetEnv>& envs,
                         PlanDepth depth, const Check& check) {
  std::vector<LockedOffer> offers =
      in_context(m_name, [&] { return offers_of(m_lock, m_parts, request.policy, envs); });
  if (!offers.front().refusals.refused.empty()) {
    refuse(offers);
  }
  std::erase_if(offers, [&](const LockedOffer& offer) {
    return !offer.refusals.refused.empty() || !has_build(offer, request.build);
  });
  if (offers.empty()) {
    fail(ErrorKind::no_fit, "{} has no build for this host whose digest starts with {}", m_name,
         request.build);
  }
  std::exception_ptr first_refusal;
  for (const LockedOffer& offer : offers) {
    if (offer.env != offers.front().env) {
      continue;
    }
    try {
      return plan_offer(request, offer, depth, check);
    } catch (const NoFit& refusal) {
      first_refusal = first_refusal ? first_refusal : std::current_exception();
      // Another host's build would run, but must not hide that this one's was withdrawn.
      if (std::ranges::any_of(refusal.selection().refused, [](const Judged& judged) {
            return judged.candidate->file.yanked.has_value();
          })) {
        break;
      }
    }
  }
  std::rethrow_exception(first_refusal);
}

}  // namespace tfget::inline lock
