#include "client/prefix/library_smoke.hpp"

#include <algorithm>

#include "client/prefix/bindings.hpp"
#include "client/prefix/smoke_child.hpp"
#include "client/smoke/child.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline prefix {
namespace {

/// tfget has loaded the system's libstdc++ and OpenSSL before it can load anything else, where a
/// program would get the newer copy in `folder`. This is the name of one that proved too old.
std::string shadowed_library(const ProcessResult& run, const Path& folder) {
  const auto [before, after] = cut(run.output, ": version `");
  const std::string name(base_name(before));
  return !after.empty() && is_file(folder / name) ? name : "";
}

ProcessResult run_test(const std::string& test, const Path& entry, const GpuUse& use,
                       Reporter& reporter) {
  const TempDir folder;
  Command command =
      supervised({.arguments = {own_executable().string(), std::string(library_test_command),
                                entry.string(), test, std::to_string(use.count())},
                  .environment = library_test_variables(test),
                  .folder = folder.path()},
                 use, reporter);
  std::string first = environment_value("LD_PRELOAD");
  std::set<std::string> preloaded;
  for (;;) {
    ProcessResult run = run_process(command);
    const std::string name = run.succeeded() ? "" : shadowed_library(run, entry.parent_path());
    if (name.empty() || !preloaded.insert(name).second) {
      return run;
    }
    // LD_PRELOAD cannot hold every path that a prefix may have.
    if (preloaded.size() == 1) {
      make_link(entry.parent_path(), folder.path() / "beside");
    }
    command.environment["LD_PRELOAD"] = first += " ./beside/" + name;
  }
}

bool runs_on(const Build& build, const Host& host) {
  const Platform platform = Platform::parse(build.tag.platforms.front());
  return platform.os == host.os && platform.arch == host.arch;
}

}  // namespace

SmokeResult smoke_test_library(const PrefixPackage& library, const Prefix& prefix, const Host& host,
                               bool for_elsewhere, Reporter& reporter) {
  const Receipt& receipt = library.receipt.value();
  const Build& build = receipt.build;
  const Provides provides = prefix.provides(library_folder(library));
  SmokeResult result{
      .name = build.name, .title = build.title(), .gpu_untested = receipt.device == Device::gpu};
  if (!runs_on(build, host)) {
    result.summary = fmt::format("it is for {}, and this machine is {} {}",
                                 build.tag.platforms.front(), host.os, host.arch);
  } else if (for_elsewhere) {
    result.summary = why_not_here(receipt, provides, host);
  }
  if (!result.summary.empty()) {
    return result;
  }
  const GpuUse use = receipt.device == Device::gpu
                         ? choose_gpus({build}, provides, receipt.ignored, host, for_elsewhere)
                         : GpuUse();
  const std::string test = library_test_for(build);
  reporter.note(
      fmt::format("smoke-testing {} on the {}", result.title, use.on_gpu ? "GPU" : "CPU"));
  result.on_gpu = use.on_gpu;
  record_outcome(run_test(test, prefix.root() / library.placement.entry, use, reporter), result);
  // Loading alone proves nothing about a GPU.
  result.gpu_untested = result.gpu_untested && (result.failed() || !use.on_gpu || test.empty());
  return result;
}

}  // namespace tfget::inline prefix
