#include "client/prefix/library_installer.hpp"

#include <algorithm>

#include "client/env/damage.hpp"
#include "client/env/records.hpp"
#include "client/prefix/assemble.hpp"
#include "client/prefix/library_smoke.hpp"
#include "client/resolve/explain.hpp"

namespace tfget {

Plan joined(std::vector<Plan> plans) {
  Plan all;
  for (Plan& plan : plans) {
    std::ranges::copy_if(plan.steps, std::back_inserter(all.steps), [&](const Step& step) {
      return std::ranges::count(all.steps, step.candidate, &Step::candidate) == 0;
    });
    std::ranges::move(plan.notes, std::back_inserter(all.notes));
    std::ranges::move(plan.warnings, std::back_inserter(all.warnings));
  }
  return all;
}

std::vector<SmokeResult> LibraryInstaller::carry_out(const EnvironmentLock& lock,
                                                     const Prefix& before, std::vector<Plan>& plans,
                                                     const InstallOptions& options,
                                                     Overwrite overwrite) {
  const LibraryRequest& wanted = m_planner->wanted();
  PrefixChange change{.overwrite = overwrite, .link_mode = options.link_mode};
  for (Plan& plan : plans) {
    if (!library_step(plan).is_kept()) {
      check_signers(plan, m_sources->trust());
      std::ranges::move(assemble(plan, wanted.request.policy, wanted.place, before),
                        std::back_inserter(change.incoming));
    }
  }
  Transaction transaction(lock, *m_reporter);
  if (!change.incoming.empty()) {
    apply_change(change, before, transaction, *m_reporter);
  }

  const Prefix after(lock.root());
  std::vector<SmokeResult> results;
  std::vector<PrefixPackage> tested;
  for (const Plan& plan : plans) {
    const Step& step = library_step(plan);
    PrefixPackage library = *after.library_for(step.candidate->build.name);
    options.history.apply(library);
    Receipt& receipt = library.receipt.value();
    if (receipt.device != step.device) {
      receipt.device = step.device;
      receipt.gpu_untested = step.device == Device::gpu;
      receipt.smoke = "not run";
    } else if (receipt.smoke == "passed" && change.incoming.empty() &&
               check_files(after.expected_files(library)).empty()) {
      continue;
    }
    if (options.smoke) {
      results.push_back(
          smoke_test_library(library, after, *m_local, options.hosts_described, *m_reporter));
      results.back().record_in(receipt);
      if (options.on_tested) {
        options.on_tested(receipt, results.back(), *m_local);
      }
      if (results.back().failed() && !options.keep_failed) {
        return results;
      }
    }
    tested.push_back(std::move(library));
  }
  m_kept = transaction.commit();
  for (const Installed& library : tested) {
    save_test_result(library, *m_reporter);
  }
  return results;
}

InstallResult LibraryInstaller::install(const EnvironmentLock& lock, const Prefix& prefix,
                                        const InstallOptions& options, Overwrite overwrite) {
  std::vector<SmokeResult> failures;
  std::vector<Plan> plans = m_planner->plan(Planner::Depth::full);
  do {
    std::vector<SmokeResult> results = carry_out(lock, prefix, plans, options, overwrite);
    const auto failure = std::ranges::find_if(results, &SmokeResult::failed);
    if (failure == results.end()) {
      return {joined(std::move(plans)), std::move(results), m_kept};
    }
    failures.push_back(*failure);
    if (options.keep_failed || failure->status == SmokeResult::Status::host_fault ||
        failures.size() == most_builds_tried) {
      break;
    }
    const CandidatePtr culprit =
        library_step(*std::ranges::find(plans, failure->name, [](const Plan& plan) {
          return library_step(plan).candidate->build.name;
        })).candidate;
    m_planner->rule_out(*culprit, "it failed its smoke test: " + failure->summary);
    plans.clear();
    plan_again([&] { plans = m_planner->plan(Planner::Depth::full); }, *m_reporter);
    if (!plans.empty()) {
      m_reporter->warn(fmt::format("{}; rolled back {}, and trying the next best build",
                                   failure->headline(), label_of(*culprit)));
    }
  } while (!plans.empty());
  throw SmokeFailure(
      failures,
      options.keep_failed
          ? "it was left installed, as --keep-failed asks"
          : "the prefix is as it was; --keep-failed would leave the build in place to debug");
}

}  // namespace tfget
