#include "client/smoke/smoke.hpp"

#include <algorithm>
#include <atomic>
#include "client/smoke/editable.hpp"
#include "client/smoke/groups.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline smoke {
namespace {

/// A framework's import takes about a gigabyte of memory.
constexpr std::size_t most_at_once = 4;

std::string status_text(const SmokeResult& result) {
  if (result.failed()) {
    return "failed";
  }
  return result.status == SmokeResult::Status::passed ? "passed" : "not run";
}

/// The build, and the dependencies that hold its GPU code.
std::vector<Build> gpu_builds(const Build& build, const SmokeBench& bench) {
  std::vector<Build> builds{build};
  const Family* family = family_of(build.name);
  for (const Installed* other : bench.environment.with_base_packages()) {
    if (family != nullptr && includes(family->gpu_plugins, other->metadata.name)) {
      builds.push_back(other->receipt ? other->receipt->build
                                      : read_native_files(*other, bench.host).build);
    }
  }
  std::erase_if(builds, [](const Build& each) { return !each.uses_cuda(); });
  return builds;
}

/// What stands for the receipt of a package that another tool installed.
Receipt assumed_receipt(const Build& build, const SmokeBench& bench) {
  const bool on_gpu = !bench.host.gpus.empty() && !is_runtime_package(build.name) &&
                      !gpu_builds(build, bench).empty();
  return {.build = build, .device = on_gpu ? Device::gpu : Device::cpu};
}

/// A lone file in a directory or a checkout is as often a script, which an import would run.
void choose_modules(SmokeTask& task, const std::string& project) {
  const auto source = task.package->source();
  task.is_own_code = source && source->kind != ProjectSource::Kind::archive;
  if (source && source->is_editable) {
    task.modules = modules_of_editable(*task.package);
    // A backend may load them by a hook, and list none.
    task.modules_are_guessed = task.modules.empty();
    if (task.modules_are_guessed) {
      task.modules = {replace_all(project, "-", "_")};
    }
    return;
  }
  const auto may_be_script = [&](const std::string& path) {
    return task.is_own_code && path.ends_with(".py") && base_name(path) != "__init__.py";
  };
  task.modules =
      modules_of(filtered(task.package->paths_in_site(), std::not_fn(may_be_script)), project);
}

/// Fills in all but `package` and `native`.
void prepare(SmokeTask& task, const Provides& provides, const SmokeBench& bench) {
  const Installed& package = *task.package;
  const Receipt receipt =
      package.receipt ? *package.receipt : assumed_receipt(task.native.build, bench);
  SmokeResult& result = task.result = {.name = receipt.build.name,
                                       .title = receipt.build.title(),
                                       .gpu_untested = receipt.device == Device::gpu};
  result.summary = bench.for_elsewhere ? why_not_here(receipt, provides, bench.host) : "";
  if (!result.summary.empty()) {
    return;
  }
  task.test = smoke_test_of(package.metadata.name);
  if (task.test.empty()) {
    choose_modules(task, receipt.build.name);
  }
  if (receipt.signature) {
    task.script =
        SignedStatement::verify(receipt.signature->envelope.view(), receipt.signature->key)
            .statement()
            .smoke_script;
  }
  if (receipt.device == Device::gpu) {
    task.use = choose_gpus(gpu_builds(receipt.build, bench), provides, receipt.ignored, bench.host,
                           bench.for_elsewhere);
  }
  task.is_due = !task.test.empty() || !task.modules.empty() || !task.script.empty() ||
                (task.use.on_gpu && receipt.build.uses_cuda());
  result.summary =
      task.is_due ? ""
                  : fmt::format("it has no {} to import", task.is_own_code ? "package" : "module");
  result.on_gpu = task.is_due && task.use.on_gpu;
}

Strings details_of(const std::vector<SmokeResult>& failures, const std::string& state) {
  Strings details =
      mapped(failures.front().log, [](const std::string& line) { return "| " + line; });
  for (std::size_t i = 1; i < failures.size(); ++i) {
    details.push_back("then " + failures[i].headline());
  }
  details.push_back(state);
  return details;
}

}  // namespace

std::string SmokeResult::headline() const {
  if (status == Status::host_fault) {
    return fmt::format("{} could not be tested, because the GPU is busy or full: {}", title,
                       summary);
  }
  return fmt::format("{} failed its smoke test ({}): {}", title, cause, summary);
}

void SmokeResult::record_in(Receipt& receipt) const {
  receipt.smoke = status_text(*this);
  receipt.smoke_summary = summary;
  receipt.gpu_untested = failed() ? receipt.gpu_untested : gpu_untested;
}

Json SmokeResult::to_json() const {
  return Json::object({{"name", name},
                       {"status", status_text(*this)},
                       {"summary", summary},
                       {"devices", devices},
                       {"gpu_untested", gpu_untested},
                       {"kernels_load", kernels_load},
                       {"cannot_load", cannot_load},
                       {"notes", notes},
                       {"cause", Json::or_null(cause)},
                       {"hint", Json::or_null(hint)},
                       {"log", log}});
}

SmokeFailure::SmokeFailure(const std::vector<SmokeResult>& failures, const std::string& state)
    : Error(ErrorKind::smoke, failures.front().headline(), failures.front().hint,
            details_of(failures, state)),
      m_failures(std::make_shared<std::vector<SmokeResult>>(failures)) {}

SmokeResult smoke_test(const Installed& package, const SmokeBench& bench, Reporter& reporter) {
  return smoke_test_each({&package}, bench, AfterFailure::stop, reporter).front().value();
}

SmokeResults smoke_test_each(const std::vector<const Installed*>& packages, const SmokeBench& bench,
                             AfterFailure after_failure, Reporter& reporter) {
  std::vector<SmokeTask> tasks(packages.size());
  parallel_for(tasks.size(), [&](std::size_t index) {
    const Installed& package = *(tasks[index].package = packages[index]);
    if (!package.receipt || family_of(package.metadata.name) == nullptr) {
      tasks[index].native = read_native_files(package, bench.host);
    }
  });
  const Provides provides = tasks.empty() ? Provides() : bench.environment.provides();
  std::vector<SmokeTask*> together;
  std::vector<SmokeTask*> alone;
  for (SmokeTask& task : tasks) {
    prepare(task, provides, bench);
    if (task.is_due) {
      (task.runs_alone() ? alone : together).push_back(&task);
    }
  }
  std::atomic<bool> has_stopped = false;
  const auto run = [&](SmokeTask& task, const std::vector<SmokeTask*>& members) {
    if (task.is_due && !has_stopped) {
      run_task(task, members, bench, reporter);
      if (task.result.failed() && after_failure == AfterFailure::stop) {
        has_stopped = true;
      }
    }
  };
  const auto announce = [&](const SmokeTask& task) {
    if (!has_stopped) {
      reporter.note(fmt::format("smoke-testing {} on the {}", task.result.title,
                                task.use.on_gpu ? "GPU" : "CPU"));
    }
  };
  for (SmokeTask* task : alone) {
    announce(*task);
    run(*task, {});
  }
  for (const SmokeTask* task : together) {
    announce(*task);
  }
  const std::vector<SmokeGroup> groups = group_tasks(together, bench.environment);
  parallel_for(
      groups.size(),
      [&](std::size_t index) {
        run(*groups[index].first, groups[index].members);
        for (SmokeTask* member : groups[index].members) {
          run(*member, {});
        }
      },
      std::min(worker_count(), most_at_once));
  return mapped(tasks, [](const SmokeTask& task) {
    return task.is_due ? std::nullopt : std::optional(task.result);
  });
}

}  // namespace tfget::inline smoke
