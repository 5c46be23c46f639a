#include "client/install/installer.hpp"

#include <algorithm>

#include "client/env/records.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline install {
namespace {

constexpr std::size_t most_builds_tried = 3;

const SmokeResult* first_failure(const std::vector<SmokeResult>& results) {
  const auto found = std::ranges::find_if(results, &SmokeResult::failed);
  return found != results.end() ? &*found : nullptr;
}

const Step& step_of(const Plan& plan, const std::string& name) {
  return *std::ranges::find(plan.steps, name,
                            [](const Step& step) { return step.candidate->build.name; });
}

bool has_same_builds(const Plans& plans, const Plan& other) {
  const auto id = [](const Step& step) { return step.candidate->id(); };
  return std::ranges::equal(joined(plans).steps, other.steps, {}, id, id);
}

}  // namespace

std::vector<Installed> Installer::test(InstallResult& result) {
  const bool changed = result.plan.changes_something();
  std::vector<Installed> tested;
  std::vector<Installed> due;
  for (const Step& step : result.plan.steps) {
    const std::string& name = step.candidate->build.name;
    auto package = is_smoke_tested(name, step.requested) ? m_target->find(name) : std::nullopt;
    if (!package) {
      continue;
    }
    Receipt& receipt = package->receipt.value();
    const Json before = receipt.to_json();
    if (receipt.device != step.device) {
      receipt.device = step.device;
      receipt.gpu_untested = step.device == Device::gpu;
      receipt.smoke = "not run";
    }
    receipt.requested = receipt.requested || step.requested;
    receipt.extras.insert(step.extras.begin(), step.extras.end());
    const bool is_due = m_options->smoke &&
                        (changed || receipt.smoke != "passed" || !m_target->is_as_tested(*package));
    if (is_due || !(receipt.to_json() == before)) {
      (is_due ? due : tested).push_back(std::move(*package));
    }
  }
  const SmokeResults outcomes = m_target->test(addresses_in(due));
  for (std::size_t index = 0; index < due.size(); ++index) {
    if (const auto& smoke = outcomes[index]) {
      Receipt& receipt = tested.emplace_back(std::move(due[index])).receipt.value();
      result.smoke.emplace_back(*smoke).record_in(receipt);
      if (m_options->on_tested) {
        m_options->on_tested(receipt, *smoke, m_target->host());
      }
    }
  }
  return tested;
}

std::vector<Installed> Installer::test_dependents(InstallResult& result) {
  std::vector<Installed> tested;
  std::vector<Dependent> dependents = m_target->dependents(result.plan);
  std::erase_if(dependents, [&](const Dependent& dependent) {
    const std::string& name = dependent.package.metadata.name;
    return m_broken_before.contains(name) || includes(result.smoke, name, &SmokeResult::name);
  });
  const SmokeResults outcomes =
      m_target->test(mapped(dependents, [](const Dependent& each) { return &each.package; }));
  for (std::size_t index = 0; index < dependents.size(); ++index) {
    Dependent& dependent = dependents[index];
    Installed& package = dependent.package;
    SmokeResult smoke = outcomes[index].value_or(SmokeResult());
    if (smoke.status == SmokeResult::Status::not_run) {
      continue;
    }
    const bool failed = smoke.failed();
    if (package.receipt) {
      smoke.record_in(*package.receipt);
      tested.push_back(package);
    }
    result.smoke.push_back(std::move(smoke));
    if (failed && !m_options->keep_failed) {
      m_broken = std::move(dependent);
      break;
    }
  }
  return tested;
}

InstallResult Installer::attempt(Plans plans, const Policy& policy) {
  for (const Plan& plan : plans) {
    check_signers(plan, m_sources->trust());
  }
  Transaction transaction(*m_lock, *m_reporter);
  m_target->apply(transaction, plans, policy);
  InstallResult result{joined(std::move(plans))};
  m_broken.reset();
  std::vector<Installed> tested = test(result);
  if (m_options->smoke && first_failure(result.smoke) == nullptr) {
    extend(tested, test_dependents(result));
  }
  if (first_failure(result.smoke) != nullptr && !m_options->keep_failed) {
    if (!transaction.roll_back()) {
      throw SmokeFailure({*first_failure(result.smoke)},
                         "it was left installed, since another tool has changed the environment");
    }
    m_target->after_rollback();
    return result;
  }
  if (m_options->prove) {
    m_options->prove(result.plan);
  }
  result.kept = transaction.commit();
  for (const Installed& package : tested) {
    try {
      package.save_receipt();
    } catch (const Error& error) {
      m_reporter->warn(
          fmt::format("{} is installed, but its receipt lacks the result of its test: {}",
                      package.title(), error.what()));
    }
  }
  m_target->after_commit();
  return result;
}

InstallResult Installer::attempt_fairly(const Plans& plans, const Policy& policy) {
  for (;;) {
    InstallResult result = attempt(plans, policy);
    if (!m_broken) {
      return result;
    }
    const SmokeResult before = m_target->test({&m_broken->package}).front().value();
    if (!before.failed()) {
      result.smoke.back().summary += fmt::format(
          "; it passes without {}", step_of(result.plan, m_broken->uses).candidate->build.title());
      return result;
    }
    m_reporter->warn(fmt::format("even without this install, {}", before.headline()));
    m_broken_before.insert(m_broken->package.metadata.name);
  }
}

Plans Installer::plan_again(const Request& request, const PlanFunction& plan) {
  try {
    return plan(request);
  } catch (const NoFit&) {
    return {};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable && error.kind() != ErrorKind::failure) {
      throw;
    }
    // A mirror seldom has the next best build, and an old sdist may not build. That must not hide
    // why the best one failed.
    m_reporter->warn(fmt::format("no other choice could be tried: {}", error.what()));
    return {};
  }
}

std::optional<Time> Installer::release_time(const Candidate& candidate) {
  if (candidate.origin == Origin::index) {
    return candidate.file.uploaded;
  }
  // A build of a public release is as old as that release, whenever it was compiled. Other names
  // may be private, and are not shown to the index.
  std::optional<Time> earliest = candidate.file.uploaded;
  try {
    const Indexes* index =
        family_of(candidate.build.name) != nullptr ? m_sources->index() : nullptr;
    for (const IndexFile& file : index != nullptr
                                     ? index->files_of(family_names(candidate.build.name).front())
                                     : std::vector<IndexFile>()) {
      const auto wheel = WheelName::try_parse(file.filename);
      if (wheel && wheel->version == candidate.build.version.without_local() && file.uploaded &&
          (!earliest || file.uploaded < earliest)) {
        earliest = file.uploaded;
      }
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable) {
      throw;
    }
  }
  return earliest;
}

InstallResult Installer::install(Request request, const PlanFunction& plan) {
  std::vector<SmokeResult> failures;
  Plans plans = plan(request);
  const bool is_prefix = plans.empty() || plans.front().env.kind == ArtifactKind::library;
  request.policy.may_compile = false;  // Not for a mere guess.
  for (std::size_t builds = 0;;) {
    InstallResult result = attempt_fairly(plans, request.policy);
    const SmokeResult* failure = first_failure(result.smoke);
    if (failure == nullptr) {
      return result;
    }
    failures.push_back(*failure);
    if (m_options->keep_failed || failure->status == SmokeResult::Status::host_fault) {
      break;
    }
    const Candidate& culprit =
        *step_of(result.plan, m_broken ? m_broken->uses : failure->name).candidate;
    const auto released = failure->import_raised && !m_broken && !is_prefix &&
                                  !request.dependencies_as_of && !request.no_dependencies &&
                                  !result.plan.env.conda.brings(culprit)
                              ? release_time(culprit)
                              : std::nullopt;
    request.dependencies_as_of = released ? std::optional(*released + one_day) : std::nullopt;
    plans = released ? plan_again(request, plan) : Plans();
    if (!plans.empty() && !has_same_builds(plans, result.plan)) {
      const std::string day = format_date(request.dependencies_as_of.value() - one_day);
      m_reporter->warn(fmt::format("{}; rolled back, and trying its dependencies as of {}",
                                   failure->headline(), day));
      plans.front().notes.push_back(
          fmt::format("dependencies are as of {}, because {} does not import with today's", day,
                      culprit.build.title()));
      continue;
    }
    request.dependencies_as_of.reset();
    request.excluded.add(culprit, m_broken ? "it breaks " + failure->title
                                           : "it failed its smoke test: " + failure->summary);
    plans = ++builds < most_builds_tried ? plan_again(request, plan) : Plans();
    if (plans.empty()) {
      break;
    }
    m_reporter->warn(fmt::format("{}; rolled back {}, and trying the next best build",
                                 failure->headline(), label_of(culprit)));
  }
  throw SmokeFailure(
      failures,
      m_options->keep_failed
          ? "it was left installed, as --keep-failed asks"
          : fmt::format(
                "the {} is as it was; --keep-failed would leave the build in place to debug",
                is_prefix ? "prefix" : "environment"));
}

}  // namespace tfget::inline install
