// Whether a host offers CUDA at all, and whether its driver is new enough.

#include <algorithm>
#include <array>

#include "schema/base/ranges.hpp"
#include "schema/compat/cuda.hpp"
#include "schema/compat/trial.hpp"

namespace tfget::inline compat {
namespace {

struct Absence {
  std::string_view kind;
  Cause cause;
  std::string_view words;
  std::string_view hint;
};

constexpr Absence no_gpu = {"", Cause::no_gpu, "the host has no NVIDIA GPU",
                            "take a CPU build; in a container, pass the GPU in with `--gpus all`"};
constexpr Absence broken = {"broken", Cause::driver, "the host's NVIDIA driver does not start",
                            "see what `nvidia-smi` says, and reinstall the driver"};
constexpr auto absences = std::to_array<Absence>({
    broken,
    {"stub", Cause::no_gpu, "the host's libcuda is the toolkit's stub, which sees no GPU",
     "take the `stubs` folder off the library path, so that the driver's own is found"},
    {"hidden", Cause::no_gpu, "CUDA_VISIBLE_DEVICES hides every GPU",
     "unset CUDA_VISIBLE_DEVICES, or name a GPU in it"},
    {"mismatch", Cause::driver, "the host's driver library does not match its kernel module",
     "reboot; if that does not help, reinstall the driver"},
    {"timeout", Cause::driver, "the host's NVIDIA driver did not answer in time",
     "see whether `nvidia-smi` hangs too, and reboot if it does"},
    {"no-driver", Cause::driver, "the host has an NVIDIA GPU but no driver for it",
     "install NVIDIA's driver; under WSL, install it in Windows"},
});

/// In WSL and in a container the driver belongs to the system outside, and the usual advice harms.
struct EnclosedAdvice {
  std::string_view within;
  /// Of the absence; "*" is any in which the driver is at fault.
  std::string_view kind;
  std::string_view hint;
};

constexpr auto enclosed_advice = std::to_array<EnclosedAdvice>({
    {"wsl1", "",
     "WSL 1 has no GPU: convert it with `wsl --set-version NAME 2`, or take a CPU build"},
    {"container", "",
     "start the container with `--gpus all` (Podman: `--device nvidia.com/gpu=all`; Apptainer: "
     "`--nv`), or take a CPU build"},
    {"container", "no-driver",
     "start the container with `--gpus all`, which needs the NVIDIA Container Toolkit; do not "
     "install a driver in the image"},
    {"container", "*",
     "remove any driver from the image, and see what `nvidia-smi` says outside the container"},
    {"wsl2", "",
     "install NVIDIA's driver in Windows, never in Linux, and run `wsl --shutdown`; or take a CPU "
     "build"},
    {"wsl2", "no-driver",
     "put /usr/lib/wsl/lib on LD_LIBRARY_PATH, and install no driver in Linux"},
    {"wsl2", "*",
     "remove any NVIDIA driver from Linux, since WSL uses that of Windows, and run `wsl "
     "--shutdown`"},
});

std::string_view hint_for(const Absence& absence, const Host& host) {
  const auto* found = std::ranges::find_if(enclosed_advice, [&](const EnclosedAdvice& advice) {
    return host.within.contains(std::string(advice.within)) &&
           (advice.kind == absence.kind || (advice.kind == "*" && absence.cause == Cause::driver));
  });
  return found != enclosed_advice.end() ? found->hint : absence.hint;
}

std::string_view driver_place(const Host& host) {
  if (host.within.contains("wsl2")) {
    return " in Windows";
  }
  return host.within.contains("container") ? " outside the container" : "";
}

const Absence& absence_of(const Host& host) {
  if (!host.gpu_problem) {
    return no_gpu;
  }
  const Absence* found = find_by(absences, host.gpu_problem->kind, &Absence::kind);
  return found != nullptr ? *found : broken;
}

std::string describe_cuda(const Trial& trial) {
  return trial.cuda ? "CUDA " + trial.cuda->str() : "CUDA";
}

/// A linked GPU library that the host lacks; the driver's own, if that is one.
const Need* import_blocker(const Trial& trial) {
  const Need* blocker = nullptr;
  for (const Need& need : trial.needs) {
    if (need.use == LibraryUse::linked && need.name.is_gpu() && trial.host_lacks(need) &&
        (need.name.group == LibraryGroup::driver || (blocker == nullptr && !trial.host.driver))) {
      blocker = &need;
    }
  }
  return blocker;
}

void report_absence(Trial& trial) {
  const Absence& absence = absence_of(trial.host);
  std::string message = fmt::format("built for {}, but {}", describe_cuda(trial), absence.words);
  if (const auto& problem = trial.host.gpu_problem; problem && !problem->detail.empty()) {
    message += fmt::format(" ({})", problem->detail);
  }
  Verdict effect = trial.gpu_lost();
  if (const Need* blocker = import_blocker(trial)) {
    effect = Verdict::fails;
    message += fmt::format("; without {} it cannot even be loaded", blocker->stated->name);
  } else if (effect != Verdict::fails) {
    message += "; it will use the CPU";
  }
  trial.add(absence.cause, effect, std::move(message), std::string(hint_for(absence, trial.host)));
}

void check_cpu_build(Trial& trial) {
  if (trial.device != Device::gpu) {
    return;
  }
  if (trial.build_unknown("cuda") || trial.build_unknown("sass")) {
    trial.note_build_unknown(Cause::no_gpu, "GPU support is");
  } else {
    trial.add(Cause::no_gpu, Verdict::fails, "built without CUDA, but a GPU is wanted",
              "take a CUDA build, or ask for `--device cpu`");
  }
}

bool is_jetson(const Host& host) {
  return !host.gpus.empty() && host.gpus.front().cc && is_tegra(*host.gpus.front().cc);
}

bool is_driver_too_old(const Trial& trial, const std::optional<NumericVersion>& floor) {
  const NumericVersion& cuda = *trial.cuda;
  const Host& host = trial.host;
  // The driver's own word comes first, since it also covers NVIDIA's cuda-compat packages.
  if (host.driver_cuda) {
    const bool whole_major = cuda[0] >= 11;
    return whole_major && runs_later_minors(host) ? (*host.driver_cuda)[0] < cuda[0]
                                                  : is_below(*host.driver_cuda, cuda.major_minor());
  }
  return floor ? is_below(*host.driver, *floor) : !is_past_tables(*host.driver);
}

std::string old_driver_hint(const Trial& trial, const std::optional<NumericVersion>& floor) {
  const auto ceiling = driver_ceiling(trial.host);
  std::string older = "an older CUDA";
  if (ceiling) {
    older = (*ceiling)[0] >= 11 ? fmt::format("CUDA {}.x or older", (*ceiling)[0])
                                : fmt::format("CUDA {} or older", ceiling->str());
  }
  const auto has_no_such_driver = [&](const Gpu& gpu) {
    const auto retired = gpu.cc ? retirement_of(*gpu.cc) : std::nullopt;
    return retired && (!floor || is_past_branch(*floor, retired->last_driver));
  };
  if (!trial.host.gpus.empty() && std::ranges::all_of(trial.host.gpus, has_no_such_driver)) {
    return fmt::format("take a build for {}; no driver that new supports this GPU", older);
  }
  return fmt::format("upgrade the driver{}, or take a build for {}", driver_place(trial.host),
                     older);
}

}  // namespace

std::optional<NumericVersion> driver_ceiling(const Host& host) {
  if (host.driver_cuda || !host.driver || is_jetson(host)) {
    return host.driver_cuda;
  }
  return cuda_of_driver(*host.driver);
}

bool runs_later_minors(const Host& host) {
  const auto own = host.driver && !is_jetson(host) ? cuda_of_driver(*host.driver) : std::nullopt;
  // A driver that reports a later CUDA than its own has one of NVIDIA's cuda-compat packages.
  if (!own || (*own)[0] < first_stable_cuda || host.driver_cuda > own) {
    return true;
  }
  const auto floor = driver_floor({(*own)[0], (*own)[1] + 1}, host.os);
  return !floor || !is_below(*host.driver, *floor);
}

std::string describe_driver(const Host& host) {
  const std::string name = host.driver ? "driver " + host.driver->str() : "a driver";
  const auto ceiling = driver_ceiling(host);
  return ceiling ? fmt::format("{} (CUDA {})", name, ceiling->str()) : name;
}

bool check_gpu_presence(Trial& trial) {
  const Host& host = trial.host;
  if (!trial.uses_cuda) {
    check_cpu_build(trial);
    return false;
  }
  if (host.gpu_problem && (host.gpus.empty() || host.gpu_problem->kind != "hidden")) {
    report_absence(trial);
    return false;
  }
  if (!host.gpus.empty()) {
    return true;
  }
  if (trial.host_unknown("gpus")) {
    trial.note_host_unknown(Cause::no_gpu, "an NVIDIA GPU", "GPUs are", "nvidia-smi -L");
    return host.driver || host.driver_cuda;
  }
  report_absence(trial);
  return false;
}

bool check_driver(Trial& trial) {
  const Host& host = trial.host;
  // A Jetson's driver has numbers of its own, and matches the CUDA that its system came with.
  if (is_jetson(host) && !host.driver_cuda) {
    return true;
  }
  const auto floor = trial.cuda ? driver_floor(*trial.cuda, trial.os) : std::nullopt;
  const std::string need =
      fmt::format("{} for {}", floor ? fmt::format("driver {} or newer", floor->str()) : "a driver",
                  describe_cuda(trial));
  if (!host.driver && !host.driver_cuda) {
    if (trial.host_unknown("driver")) {
      trial.note_host_unknown(Cause::driver, need, "driver is", "nvidia-smi");
      return true;
    }
    const Need* blocker = import_blocker(trial);
    const bool linked = blocker != nullptr && blocker->name.group == LibraryGroup::driver;
    trial.add(Cause::driver, linked ? Verdict::fails : trial.gpu_lost(),
              fmt::format("needs {}; the host has no NVIDIA driver", need),
              fmt::format("install NVIDIA's driver{}, or take a CPU build", driver_place(host)));
    return false;
  }
  if (!trial.cuda) {
    trial.note_build_unknown(Cause::driver, "CUDA version is");
    return true;
  }
  if (is_driver_too_old(trial, floor)) {
    trial.add(Cause::driver, trial.gpu_lost(),
              fmt::format("needs {}; the host has {}", need, describe_driver(host)),
              old_driver_hint(trial, floor));
    return false;
  }
  if (!floor && !host.driver_cuda) {
    trial.note_host_unknown(Cause::driver, need, "newest CUDA is", "nvidia-smi");
  }
  return true;
}

}  // namespace tfget::inline compat
