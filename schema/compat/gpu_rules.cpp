// Whether the build can use each of the host's GPUs.

#include <fmt/ranges.h>

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/compat/cuda.hpp"
#include "schema/compat/framework.hpp"
#include "schema/compat/trial.hpp"

namespace tfget::inline compat {
namespace {

/// What stands between the build and one GPU. The effect is for that GPU alone: `fails` means
/// that it cannot be used.
using Obstacles = std::vector<Finding>;

struct Card {
  ComputeCapability cc;
  std::string label;
};

std::string list_targets(const std::set<GpuTarget>& targets) {
  return join(mapped(targets, &GpuTarget::str), ", ");
}

std::string describe_code(const Build& build) {
  return fmt::format(
      "{} and {}",
      build.sass.empty() ? "no machine code" : "machine code for " + list_targets(build.sass),
      build.ptx.empty() ? "no PTX" : "PTX for " + list_targets(build.ptx));
}

/// "take a build for compute 8.6 (CUDA 11.0 or newer)".
std::string native_build_hint(const Trial& trial, const Card& card) {
  const auto first = first_cuda_for(card.cc);
  const bool needs_newer = first && trial.cuda && is_below(*trial.cuda, *first);
  return fmt::format("take a build for compute {}{}", card.cc.str(),
                     needs_newer ? fmt::format(" (CUDA {} or newer)", first->str()) : "");
}

void check_retirement(const Trial& trial, const Card& card, Obstacles& found) {
  const auto retired = retirement_of(card.cc);
  if (!retired) {
    return;
  }
  const auto& driver = trial.host.driver;
  if (driver && !is_tegra(card.cc) && is_past_branch(*driver, retired->last_driver)) {
    found.push_back({Cause::driver, Verdict::fails,
                     fmt::format("{} needs a driver of the {} series or older; the host has {}",
                                 card.label, retired->last_driver.str(), driver->str()),
                     fmt::format("install a {} series driver", retired->last_driver.str())});
  }
  if (trial.cuda && (*trial.cuda)[0] > retired->last_cuda[0]) {
    found.push_back(
        {Cause::gpu_arch, Verdict::fails,
         fmt::format("built for CUDA {}, which dropped {}", trial.cuda->str(), card.label),
         fmt::format("take a build for compute {} and CUDA {} or older", card.cc.str(),
                     retired->last_cuda.str())});
  }
}

/// The cuDNN that will be loaded: the build's own, or the host's. Of one that the host has yet to
/// get, only the major is certain.
std::optional<NumericVersion> cudnn_in_use(const Trial& trial) {
  const Need* need = trial.find_need("cudnn");
  if (need == nullptr || !trial.cudnn) {
    return trial.cudnn;
  }
  return need->version ? need->version : NumericVersion::of_major((*trial.cudnn)[0]);
}

void check_cudnn(const Trial& trial, const Card& card, Obstacles& found) {
  const auto cudnn = cudnn_in_use(trial);
  if (!cudnn) {
    return;
  }
  const auto floor = cudnn_floor(card.cc);
  const bool old_cuda = floor && trial.cuda && is_below(*trial.cuda, floor->cuda);
  if (floor && (old_cuda || is_below(*cudnn, floor->cudnn))) {
    const bool replaceable =
        !old_cuda && trial.find_need("cudnn") != nullptr && (*cudnn)[0] == floor->cudnn[0];
    found.push_back(
        {Cause::gpu_arch, Verdict::fails,
         fmt::format("uses cuDNN {}{}, which fails or computes wrongly on {}", cudnn->str(),
                     trial.cuda ? " for CUDA " + trial.cuda->str() : "", card.label),
         replaceable
             ? fmt::format("install cuDNN {} or a later {}.x", floor->cudnn.str(), (*cudnn)[0])
             : fmt::format("take a build for CUDA {} and cuDNN {}, or newer", floor->cuda.str(),
                           floor->cudnn.str())});
  }
  if (const auto dropped = cudnn_that_dropped(card.cc); dropped && *cudnn >= *dropped) {
    found.push_back({Cause::gpu_arch, Verdict::fails,
                     fmt::format("uses cuDNN {}, which dropped {}", cudnn->str(), card.label),
                     fmt::format("use a cuDNN older than {}", dropped->str())});
  }
}

/// The CUDA that a driver must fully support to compile the build's PTX.
std::optional<NumericVersion> cuda_for_jit(const Trial& trial) {
  if (trial.build.ptx_version) {
    return first_cuda_with_ptx(*trial.build.ptx_version);
  }
  return trial.cuda ? std::optional(cuda_for_ptx_of(*trial.cuda)) : std::nullopt;
}

Finding judge_jit(const Trial& trial, const Card& card, bool driver_fits) {
  const auto needed = cuda_for_jit(trial);
  const auto ceiling = driver_ceiling(trial.host);
  if (driver_fits && needed && ceiling && is_below(*ceiling, *needed)) {
    const auto branch = full_support_branch(*needed);
    return {Cause::driver, Verdict::fails,
            fmt::format("has only PTX for {}, and compiling that needs a driver for CUDA {}; the "
                        "host has {}",
                        card.label, needed->str(), describe_driver(trial.host)),
            fmt::format("upgrade the driver{}, or {}",
                        branch ? fmt::format(" to {} or newer", branch->str()) : "",
                        native_build_hint(trial, card))};
  }
  const bool risky = has_trait(trial.build, trial.os, Trait::unreliable_jit, card.cc);
  return {
      Cause::jit, Verdict::degraded,
      fmt::format("has {}, so the first start on {} compiles PTX, which can take many minutes{}",
                  describe_code(trial.build), card.label,
                  risky ? " and is known to fail for some kernels" : ""),
      fmt::format("{}, or set CUDA_CACHE_MAXSIZE=4294967296 so that it happens only once",
                  native_build_hint(trial, card))};
}

std::optional<Finding> judge_code(const Trial& trial, const Card& card, bool driver_fits) {
  const Build& build = trial.build;
  const auto runs = [&](GpuTarget target) { return runs_cubin(card.cc, target, trial.cuda); };
  const auto compiles = [&](GpuTarget target) { return compiles_ptx(card.cc, target); };
  if (std::ranges::any_of(build.sass, runs)) {
    return std::nullopt;
  }
  const bool has_ptx = std::ranges::any_of(build.ptx, compiles);
  if (trial.build_unknown("sass") || (trial.build_unknown("ptx") && !has_ptx)) {
    return Finding{Cause::gpu_arch, Verdict::works,
                   fmt::format("whether the build has code for {} is not known", card.label),
                   "the smoke test will show whether it runs"};
  }
  if (has_ptx) {
    return judge_jit(trial, card, driver_fits);
  }
  // With no kernels of its own, a build only calls CUDA's libraries or compiles as it goes.
  if (build.sass.empty() && build.ptx.empty()) {
    return std::nullopt;
  }
  return Finding{Cause::gpu_arch, Verdict::fails,
                 fmt::format("has {}; none of it runs on {}", describe_code(build), card.label),
                 native_build_hint(trial, card)};
}

bool has_failure(const Obstacles& found) {
  return includes(found, Verdict::fails, &Finding::effect);
}

Obstacles examine(const Trial& trial, const Gpu& gpu, bool driver_fits) {
  const std::string name = gpu.name.empty() ? "the GPU" : "the " + gpu.name;
  if (!gpu.cc) {
    return {
        {Cause::gpu_arch, Verdict::works,
         fmt::format("the compute capability of {} is not known", name),
         "run `nvidia-smi --query-gpu=name,compute_cap --format=csv` on that machine to find out"}};
  }
  const Card card{*gpu.cc, fmt::format("{} (compute {})", name, gpu.cc->str())};
  Obstacles found;
  check_retirement(trial, card, found);
  if (auto code = judge_code(trial, card, driver_fits)) {
    found.push_back(std::move(*code));
  }
  check_cudnn(trial, card, found);
  if (has_failure(found)) {
    std::erase_if(found, [](const Finding& finding) { return finding.effect != Verdict::fails; });
  } else if (trial.cuda && is_unreliable(card.cc, *trial.cuda)) {
    const std::string warning =
        fmt::format("the cuBLAS of CUDA {} fails on some inputs", trial.cuda->str());
    if (!found.empty() && found.back().cause == Cause::jit) {
      found.back().message += fmt::format("; and {} there", warning);
    } else {
      found.push_back({Cause::gpu_arch, Verdict::degraded,
                       fmt::format("{} on {}", warning, card.label),
                       native_build_hint(trial, card)});
    }
  }
  return found;
}

std::string hiding_hint(const std::vector<std::size_t>& usable) {
  return fmt::format("set CUDA_VISIBLE_DEVICES={} to use only the others, or ",
                     fmt::join(usable, ","));
}

}  // namespace

void check_gpus(Trial& trial, bool driver_fits) {
  const auto& gpus = trial.host.gpus;
  std::vector<std::size_t> usable;
  Obstacles all;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    Obstacles found = examine(trial, gpus[index], driver_fits);
    if (!has_failure(found)) {
      usable.push_back(index);
    }
    for (Finding& finding : found) {
      if (!includes(all, finding.message, &Finding::message)) {
        all.push_back(std::move(finding));
      }
    }
  }
  for (Finding& finding : all) {
    if (finding.effect == Verdict::fails && usable.empty()) {
      finding.effect = trial.gpu_lost();
    } else if (finding.effect == Verdict::fails) {
      finding.effect = trial.gpu_hindered();
      finding.hint.insert(0, hiding_hint(usable));
    } else if (finding.effect == Verdict::degraded) {
      finding.effect = trial.gpu_hindered();
    }
    trial.result.findings.push_back(std::move(finding));
  }
  if (driver_fits) {
    trial.result.usable_gpus = std::move(usable);
  }
}

}  // namespace tfget::inline compat
