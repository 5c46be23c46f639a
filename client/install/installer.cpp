#include "client/install/installer.hpp"

#include <algorithm>
#include <ranges>

#include "client/host/detect.hpp"
#include "client/install/preloads.hpp"
#include "client/install/records.hpp"
#include "client/install/staging.hpp"
#include "client/install/venv.hpp"
#include "client/interpreter/use.hpp"
#include "client/resolve/explain.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"

namespace tfget {
namespace {

void stage_wheel(Stager& stager, const Step& step, const Layout& layout, const Policy& policy,
                 const Preload& preload) {
  const Candidate& candidate = *step.candidate;
  try {
    WheelFiles wheel = files_to_install(
        *candidate.unpacked, candidate.build, layout,
        {.requested = step.requested,
         .direct_url = candidate.origin == Origin::direct ? direct_url_json(candidate.file) : "",
         .preload = preload});
    Receipt receipt = receipt_for(step, policy, current_time());
    receipt.preload = preload;
    for (const WheelFile& file : wheel.files) {
      if (file.source.empty()) {
        receipt.generated.push_back(file.expected);
      }
    }
    wheel.files.push_back(
        {.target = (wheel.info / receipt_name).string(), .content = receipt.to_json().pretty()});
    stager.add(wheel.files);
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage ? error.within(candidate.file.filename) : error;
  }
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
    if (error.kind() != ErrorKind::unreachable) {
      throw;
    }
    // A mirror seldom has the next best build, and that must not hide why the best one failed.
    reporter.warn(fmt::format("no other choice could be tried: {}", error.what()));
  }
}

std::vector<SmokeResult> Installer::carry_out(const EnvironmentLock& lock, const Plan& plan,
                                              const Policy& policy, const InstallOptions& options) {
  check_signers(plan, m_sources->trust());
  const bool creating = plan.destination.python.value().prefix != lock.root();
  Transaction transaction(lock, *m_reporter);
  Python python = plan.destination.python.value();
  if (creating) {
    transaction.create_environment([&] {
      python = options.interpreter != nullptr ? create_venv_with(lock.root(), *options.interpreter)
                                              : create_venv(lock.root(), python);
    });
  }
  const Environment before(python);
  Stager stager(transaction, before);

  std::vector<const Installed*> replaced;
  for (const Installed& package : before.installed()) {
    const CandidatePtr held = as_candidate(package);
    if (std::ranges::any_of(plan.steps, [&](const Step& step) {
          return !step.is_kept() && displaces(step.candidate->build, held->build, python.markers);
        })) {
      replaced.push_back(&package);
    }
  }
  stager.remove(replaced);
  for (const auto& [name, seed] :
       creating ? plan.destination.installed : std::map<std::string, CandidatePtr>()) {
    if (replaces(plan, name)) {
      continue;
    }
    const auto wheel = m_acquirer->bundled(seed->file.url.file_path());
    stager.add(
        files_to_install(*wheel, seed->build, before.layout(), {.with_receipt = false}).files);
  }
  const Preloads preloads(plan, before);
  // Where two wheels hold one file, the one nearer to the request wins.
  for (const Step& step : std::views::reverse(plan.steps)) {
    if (!step.is_kept()) {
      stage_wheel(stager, step, before.layout(), policy, preloads.of(step));
    }
  }
  stager.apply();

  const bool changed = !std::ranges::all_of(plan.steps, &Step::is_kept);
  const Environment after = changed ? Environment(python) : before;
  std::vector<SmokeResult> results;
  std::vector<Installed> tested;
  std::optional<Host> host;
  for (const Step& step : plan.steps) {
    auto members = after.family_members(step.candidate->build.name);
    std::erase_if(members, [&](const Installed* member) {
      return member->metadata.name != step.candidate->build.name;
    });
    if (!is_smoke_tested(step.candidate->build.name, step.requested) || members.empty() ||
        !members.back()->receipt) {
      continue;
    }
    Installed package = *members.back();
    const bool proven =
        !changed && package.receipt->smoke == "passed" && package.receipt->device == step.device;
    package.receipt->gpu_untested =
        step.device == Device::gpu &&
        (package.receipt->gpu_untested || package.receipt->device != Device::gpu);
    package.receipt->device = step.device;
    package.receipt->requested = package.receipt->requested || step.requested;
    package.receipt->extras.insert(step.extras.begin(), step.extras.end());
    if (options.smoke && !proven) {
      host = host ? host : local_host_for(*m_local, python);
      const SmokeBench bench{after, *host, options.hosts_described};
      results.push_back(smoke_test(package, bench, *m_reporter));
      results.back().record_in(*package.receipt);
      if (options.on_tested) {
        options.on_tested(*package.receipt, results.back(), bench.host);
      }
      if (results.back().failed() && !options.keep_failed) {
        return results;
      }
    }
    if (!(package.receipt->to_json() == members.back()->receipt->to_json())) {
      tested.push_back(std::move(package));
    }
  }
  transaction.commit();
  for (const Installed& package : tested) {
    package.save_receipt();
  }
  return results;
}

std::optional<Time> Installer::release_time(const Candidate& candidate) {
  if (candidate.origin == Origin::index) {
    return candidate.file.uploaded;
  }
  // A build of a public release is as old as that release, whenever it was compiled. Other names
  // may be private, and are not shown to the index.
  std::optional<Time> earliest = candidate.file.uploaded;
  try {
    const PythonIndex* index =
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
  for (std::size_t builds = 0; plan;) {
    std::vector<SmokeResult> results = carry_out(lock, *plan, request.policy, options);
    const SmokeResult* failure = first_failure(results);
    if (failure == nullptr) {
      return {std::move(*plan), std::move(results)};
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
