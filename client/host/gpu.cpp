#include "client/host/gpu.hpp"

#include <algorithm>

#include "client/host/platform.hpp"
#include "client/host/probe.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline host {
namespace {

// From cuda.h.
constexpr int error_stub = 34;
constexpr int error_no_device = 100;
constexpr int error_invalid_device = 101;
constexpr int error_mismatch = 803;
constexpr int error_compat_unsupported = 804;

std::optional<GpuProblem> problem_of(std::int64_t status, const std::string& path,
                                     const std::string& version) {
  switch (status) {
    case error_stub:
      return GpuProblem{"stub", path + " is the toolkit's link-time stub, not a driver"};
    case error_mismatch: {
      const auto kernel = kernel_driver_version();
      return GpuProblem{"mismatch", fmt::format("{} ({}) does not match the kernel's driver ({})",
                                                path, version.empty() ? "version unknown" : version,
                                                kernel ? kernel->str() : "version unknown")};
    }
    case error_compat_unsupported:
      return GpuProblem{
          "mismatch",
          path + " is from a CUDA compatibility package, which this GPU does not support"};
    case 0:
    case error_no_device:
    case error_invalid_device:
      if (const auto visible = environment_variable("CUDA_VISIBLE_DEVICES")) {
        return GpuProblem{"hidden",
                          fmt::format("CUDA_VISIBLE_DEVICES is {}, which leaves no GPU visible",
                                      visible->empty() ? "empty" : quoted_input(*visible))};
      }
      return std::nullopt;
    default:
      return GpuProblem{"broken", status < 0 ? path + " lacks the functions of a CUDA driver"
                                             : fmt::format("{} failed to start, with CUDA error {}",
                                                           path, status)};
  }
}

void read_answer(const JsonView& answer, Host& host) {
  const std::string library = driver_library(host.os);
  if (!answer["load_error"].is_null()) {
    host.gpu_problem = {"broken", answer["load_error"].str()};
    host.libraries.erase(library);
    host.library_paths.erase(library);
    return;
  }
  host.gpus = mapped(answer["gpus"].items(), Gpu::from_json);
  const auto status = answer["status"].integer();
  if (host.gpus.empty()) {
    host.gpu_problem = problem_of(status, answer["path"].str(), answer["version"].str_or());
  }
  if (status == error_stub || status < 0) {
    return;
  }
  host.driver = NumericVersion::try_parse(answer["version"].str_or());
  if (!host.driver) {
    const auto of_file = NumericVersion::try_parse(host.libraries[library]);
    host.driver = of_file > NumericVersion(100, 0) ? of_file : kernel_driver_version();
  }
  if (host.driver) {
    host.libraries[library] = host.driver->str();
  } else {
    host.unknown.emplace("driver");
  }
  if (const auto api = static_cast<std::uint32_t>(answer["api"].integer()); api > 0) {
    host.driver_cuda = NumericVersion(api / 1000, api % 1000 / 10);
  }
}

}  // namespace

void detect_gpus(Host& host) {
  const std::string library = driver_library(host.os);
  if (!host.libraries.contains(library)) {
    if (const auto kernel = kernel_driver_version()) {
      host.gpu_problem = {"no-driver",
                          fmt::format("the kernel has driver {}, but the loader cannot find {}",
                                      kernel->str(), library)};
    } else if (const auto copy = std::ranges::find(host.off_path, library, &OffPathLibrary::name);
               host.within.contains("wsl2") && copy != host.off_path.end()) {
      host.gpu_problem = {"no-driver", fmt::format("the loader cannot find {}", copy->path)};
    } else if (has_nvidia_card()) {
      host.gpu_problem = {"no-driver", "an NVIDIA card is fitted, but no driver is loaded"};
    }
    return;
  }
  const ProbeResult result = run_probe({"driver"});
  if (result.answer) {
    read_answer(result.answer->view(), host);
  } else {
    host.gpu_problem = {
        result.timed_out ? "timeout" : "broken",
        fmt::format("the process that loaded {} {}", host.library_paths[library], result.ending)};
  }
}

}  // namespace tfget::inline host
