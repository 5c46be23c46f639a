#include "client/install/installer.hpp"

#include <algorithm>

#include "client/env/conflict.hpp"
#include "client/env/preloads.hpp"
#include "client/env/records.hpp"
#include "client/env/staging.hpp"
#include "client/env/venv.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/use.hpp"
#include "client/resolve/explain.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"

namespace tfget {
namespace {

WheelFiles files_of_step(const Step& step, const Layout& layout, const Preload& preload) {
  const Candidate& candidate = *step.candidate;
  try {
    return files_to_install(
        *candidate.unpacked, candidate.build, layout,
        {.requested = step.requested,
         .direct_url = candidate.origin == Origin::direct ? direct_url_json(candidate.file) : "",
         .preload = preload});
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage ? error.within(candidate.file.filename) : error;
  }
}

std::vector<const Installed*> replaced_by(const Plan& plan, const Environment& environment) {
  std::vector<const Installed*> replaced = environment.packages();
  std::erase_if(replaced, [&](const Installed* package) {
    const CandidatePtr held = as_candidate(*package);
    return std::ranges::none_of(plan.steps, [&](const Step& step) {
      return !step.is_kept() &&
             displaces(step.candidate->build, held->build, environment.python().markers);
    });
  });
  return replaced;
}

bool replaces(const Plan& plan, const std::string& name) {
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    return !step.is_kept() && step.candidate->build.name == name;
  });
}

const SmokeResult* first_failure(const std::vector<SmokeResult>& results) {
  const auto found = std::ranges::find_if(results, &SmokeResult::failed);
  return found != results.end() ? &*found : nullptr;
}

const Step& step_of(const Plan& plan, const std::string& name) {
  return *std::ranges::find(plan.steps, name,
                            [](const Step& step) { return step.candidate->build.name; });
}

}  // namespace

std::map<std::string, CandidatePtr> seeds_of(const Python& python) {
  std::map<std::string, CandidatePtr> seeds;
  for (const auto& path : python.bundled_wheels) {
    if (const auto wheel = WheelName::try_parse(path.filename().string())) {
      seeds[wheel->name] = std::make_shared<Candidate>(
          Candidate{.origin = Origin::installed,
                    .build = {.name = wheel->name, .version = wheel->version, .tag = wheel->tag},
                    .dependencies_known = true,
                    .file = {.url = Url::from_path(path)}});
    }
  }
  return seeds;
}

void plan_again(const std::function<void()>& plan, Reporter& reporter) {
  try {
    plan();
  } catch (const NoFit&) {
    return;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable && error.kind() != ErrorKind::failure) {
      throw;
    }
    // A mirror seldom has the next best build, and an old sdist may not build. That must not hide
    // why the best one failed.
    reporter.warn(fmt::format("no other choice could be tried: {}", error.what()));
  }
}

void save_test_result(const Installed& package, Reporter& reporter) {
  try {
    package.save_receipt();
  } catch (const Error& error) {
    reporter.warn(fmt::format("{} is installed, but its receipt lacks the result of its test: {}",
                              package.title(), error.what()));
  }
}

Strings Installer::put_in(Transaction& transaction, const Environment& before, const Plan& plan,
                          const Policy& policy, LinkMode mode, bool is_new) {
  const Preloads preloads(plan, before);
  std::vector<WheelFiles> wheels;
  std::vector<std::optional<Receipt>> receipts;
  // In the plan's order, so that of two wheels that may share a file, the one nearer to the request
  // gets it.
  for (const Step& step : plan.steps) {
    if (!step.is_kept()) {
      Receipt receipt = receipt_for(step, policy, current_time());
      receipt.preload = preloads.of(step);
      wheels.push_back(files_of_step(step, before.layout(), receipt.preload));
      receipts.emplace_back(std::move(receipt));
    }
  }
  for (const auto& [name, seed] :
       is_new ? plan.destination.installed : std::map<std::string, CandidatePtr>()) {
    if (!replaces(plan, name)) {
      const auto wheel = m_acquirer->bundled(seed->file.url.file_path());
      wheels.push_back(
          files_to_install(*wheel, seed->build, before.layout(), {.with_receipt = false}));
      receipts.emplace_back();
    }
  }
  if (wheels.empty()) {
    return {};
  }
  Stager stager(transaction, before, replaced_by(plan, before), mode, *m_reporter);
  try {
    Strings notes = stager.add(std::move(wheels), std::move(receipts));
    stager.apply();
    return notes;
  } catch (const PathConflict& conflict) {
    throw PlanConflict(conflict, plan);
  }
}

std::vector<Installed> Installer::test(const Environment& environment,
                                       const InstallOptions& options, InstallResult& result) {
  const bool changed = !std::ranges::all_of(result.plan.steps, &Step::is_kept);
  std::vector<Installed> tested;
  std::optional<Host> host;
  for (const Step& step : result.plan.steps) {
    const std::string& name = step.candidate->build.name;
    const auto found = std::ranges::find_if(environment.installed(), [&](const Installed& other) {
      return other.metadata.name == name && other.receipt;
    });
    if (!is_smoke_tested(name, step.requested) || found == environment.installed().end()) {
      continue;
    }
    Installed package = *found;
    Receipt& receipt = package.receipt.value();
    const bool proven =
        !changed && receipt.smoke == "passed" && receipt.device == step.device &&
        stamp_of(package.info / receipt_name).value().mtime_ns >= options.last_written;
    receipt.gpu_untested =
        step.device == Device::gpu && (receipt.gpu_untested || receipt.device != Device::gpu);
    receipt.device = step.device;
    receipt.requested = receipt.requested || step.requested;
    receipt.extras.insert(step.extras.begin(), step.extras.end());
    if (options.smoke && !proven) {
      host = host ? host : local_host_for(*m_local, environment.python());
      const SmokeBench bench{environment, *host, options.hosts_described};
      const SmokeResult& smoke = result.smoke.emplace_back(smoke_test(package, bench, *m_reporter));
      smoke.record_in(receipt);
      if (options.on_tested) {
        options.on_tested(receipt, smoke, bench.host);
      }
      if (smoke.failed() && !options.keep_failed) {
        break;
      }
    }
    if ((options.smoke && !proven) || !(receipt.to_json() == found->receipt->to_json())) {
      tested.push_back(std::move(package));
    }
  }
  return tested;
}

InstallResult Installer::carry_out(const EnvironmentLock& lock, Plan plan, const Policy& policy,
                                   const InstallOptions& options) {
  check_signers(plan, m_sources->trust());
  Transaction transaction(lock, *m_reporter);
  Python python = plan.destination.python.value();
  // An earlier try leaves its environment if someone has put a file there.
  const bool is_new = python.prefix != lock.root() && !stamp_of(interpreter_in(lock.root()));
  if (is_new) {
    expect_room_for_venv(lock.root());
    transaction.create_environment([&] {
      python = options.interpreter != nullptr
                   ? create_venv_with(lock.root(), *options.interpreter, options.link_mode)
                   : create_venv(lock.root(), python);
    });
  } else if (python.prefix != lock.root()) {
    python = Python::query(interpreter_in(lock.root()));
  }
  const Environment before(python, options.history);
  const Strings notes = put_in(transaction, before, plan, policy, options.link_mode, is_new);
  const bool changed = !std::ranges::all_of(plan.steps, &Step::is_kept);
  InstallResult result{std::move(plan)};
  std::ranges::copy(notes, std::back_inserter(result.plan.notes));
  const std::vector<Installed> tested =
      test(changed ? Environment(python, options.history) : before, options, result);
  if (first_failure(result.smoke) != nullptr && !options.keep_failed) {
    if (!transaction.roll_back()) {
      throw SmokeFailure({result.smoke.back()},
                         "it was left installed, since another tool has changed the environment");
    }
    return result;
  }
  result.kept = transaction.commit();
  for (const Installed& package : tested) {
    save_test_result(package, *m_reporter);
  }
  return result;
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

InstallResult Installer::install(const EnvironmentLock& lock, Request request,
                                 const std::vector<Destination>& destinations,
                                 const InstallOptions& options) {
  const auto plan_for = [&](const Request& wanted) {
    return m_planner->plan(wanted, destinations, Planner::Depth::full);
  };
  const auto try_plan_for = [&](const Request& wanted) {
    std::optional<Plan> plan;
    plan_again([&] { plan = plan_for(wanted); }, *m_reporter);
    return plan;
  };
  const auto same_builds = [](const Plan& left, const Plan& right) {
    return std::ranges::equal(left.steps, right.steps, {}, &Step::candidate, &Step::candidate);
  };

  std::vector<SmokeResult> failures;
  std::optional<Plan> plan = plan_for(request);
  request.policy.may_compile = false;  // Not for a mere guess.
  for (std::size_t builds = 0; plan;) {
    InstallResult result = carry_out(lock, *plan, request.policy, options);
    const SmokeResult* failure = first_failure(result.smoke);
    if (failure == nullptr) {
      return result;
    }
    failures.push_back(*failure);
    if (options.keep_failed || failure->status == SmokeResult::Status::host_fault) {
      break;
    }

    const CandidatePtr culprit = step_of(*plan, failure->name).candidate;
    const auto released =
        failure->import_raised && !request.dependencies_as_of && !request.no_dependencies
            ? release_time(*culprit)
            : std::nullopt;
    request.dependencies_as_of = released ? std::optional(*released + one_day) : std::nullopt;
    if (auto earlier = released ? try_plan_for(request) : std::nullopt;
        earlier && !same_builds(*earlier, *plan)) {
      m_reporter->warn(fmt::format("{}; rolled back, and trying its dependencies as of {}",
                                   failure->headline(), format_date(*released)));
      earlier->notes.push_back(
          fmt::format("dependencies are as of {}, because {} does not import with today's",
                      format_date(*released), culprit->build.title()));
      plan = std::move(earlier);
      continue;
    }
    request.dependencies_as_of.reset();
    culprit->ruled_out = "it failed its smoke test: " + failure->summary;
    for (const CandidatePtr& listed : culprit->origin == Origin::installed
                                          ? m_sources->candidates(culprit->build.name)
                                          : std::vector<CandidatePtr>()) {
      if (listed->file.sha256 == culprit->file.sha256) {
        listed->ruled_out = culprit->ruled_out;
      }
    }
    plan = ++builds < most_builds_tried ? try_plan_for(request) : std::nullopt;
    if (plan) {
      m_reporter->warn(fmt::format("{}; rolled back {}, and trying the next best build",
                                   failure->headline(), label_of(*culprit)));
    }
  }
  throw SmokeFailure(
      failures,
      options.keep_failed
          ? "it was left installed, as --keep-failed asks"
          : "the environment is as it was; --keep-failed would leave the build in place to debug");
}

}  // namespace tfget
