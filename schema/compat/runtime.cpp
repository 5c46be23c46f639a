#include "schema/compat/runtime.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/cuda.hpp"
#include "schema/compat/framework.hpp"
#include "schema/compat/trial.hpp"

namespace tfget::inline compat {
namespace {

void end_before(VersionRange& range, const NumericVersion& end) {
  range.before = std::min(range.before.value_or(end), end);
}

void narrow_cudnn(VersionRange& range, const Trial& trial, const std::vector<Host>& hosts) {
  if (trial.cudnn && trial.cudnn->size() > 1) {
    const NumericVersion built = trial.cudnn->major_minor();
    range = {built, needs_same_cudnn_minor(trial) ? NumericVersion(built[0], built[1] + 1)
                                                  : NumericVersion::of_major(built[0] + 1)};
  }
  if (!range.from) {
    return;
  }
  // A GPU that no release of this major can serve is the judge's to refuse.
  for (const Host& host : hosts) {
    for (const Gpu& gpu : host.gpus) {
      if (const auto floor = gpu.cc ? cudnn_floor(*gpu.cc) : std::nullopt;
          floor && range.holds(floor->cudnn)) {
        range.from = floor->cudnn;
      }
      if (const auto dropped = gpu.cc ? cudnn_that_dropped(*gpu.cc) : std::nullopt;
          dropped && dropped > range.from) {
        end_before(range, *dropped);
      }
    }
  }
}

/// NVRTC writes the PTX of its own release, which an older driver cannot read. A build that links
/// it may need what the release that it was built with has.
void narrow_compiler(VersionRange& range, const Trial& trial, const std::vector<Host>& hosts) {
  const NumericVersion cuda = trial.cuda->major_minor();
  const Need* need = trial.find_need("nvrtc");
  const bool is_linked = need != nullptr && need->use == LibraryUse::linked;
  for (const Host& host : hosts) {
    if (const auto ceiling = driver_ceiling(host); ceiling && (*ceiling)[0] == cuda[0]) {
      end_before(range, {cuda[0], std::max((*ceiling)[1], is_linked ? cuda[1] : 0) + 1});
    }
  }
}

void narrow_cudart(VersionRange& range, const Trial& trial, const std::vector<Host>& hosts) {
  if (has_trait(trial.build, trial.os, Trait::checks_cuda_minor)) {
    range.from = trial.cuda->major_minor();
  }
  // Its headers are compiled by NVRTC, and must be of the same release.
  if (has_trait(trial.build, trial.os, Trait::uses_whole_toolkit)) {
    narrow_compiler(range, trial, hosts);
  }
  if (!std::ranges::all_of(hosts, runs_later_minors)) {
    end_before(range, cudas_for(trial.build, hosts).before.value());
  }
}

}  // namespace

bool is_runtime_library(std::string_view name) {
  const LibraryGroup group = LibraryName::parse(name).group;
  return group > LibraryGroup::driver && group <= LibraryGroup::mkl;
}

std::optional<NumericVersion> cuda_of(const Build& build) {
  std::optional<NumericVersion> cuda = build.cuda;
  for (const LibraryNeed& need : build.libraries) {
    if (!cuda && need.use != LibraryUse::optional) {
      cuda = cuda_of_library(need.name);
    }
  }
  return cuda;
}

std::optional<NumericVersion> cuda_of_library(const std::string& name) {
  auto [stem, suffix, group] = LibraryName::parse(name);
  if (stem != "cudart") {
    return std::nullopt;
  }
  if (!contains(suffix, ".") && (suffix.size() == 3 || (suffix.size() == 2 && suffix[0] != '1'))) {
    suffix.insert(suffix.size() - 1, ".");
  }
  const auto version = NumericVersion::try_parse(suffix);
  return version && (*version)[0] >= first_stable_cuda ? NumericVersion::of_major((*version)[0])
                                                       : version;
}

bool is_same_cuda_series(const NumericVersion& left, const NumericVersion& right) {
  return left[0] == right[0] && (left[0] >= first_stable_cuda || left.size() == 1 ||
                                 right.size() == 1 || left[1] == right[1]);
}

bool VersionRange::holds(const NumericVersion& version) const {
  return !(from && is_below(version, *from)) && !(before && version >= *before);
}

std::string VersionRange::str() const {
  return fmt::format("{}{}{}", from ? ">=" + from->str() : "", from && before ? "," : "",
                     before ? "<" + before->str() : "");
}

VersionRange versions_for(const Build& build, const std::string& library,
                          const std::vector<Host>& hosts) {
  const Host no_host;
  const Trial trial(build, no_host, Device::gpu);
  const LibraryName name = LibraryName::parse(library);
  VersionRange range;
  if (const auto number = parse_uint(name.suffix);
      number && *number < UINT16_MAX && name.is_gpu() && name.group != LibraryGroup::cuda) {
    const auto major = static_cast<std::uint32_t>(*number);
    range = {NumericVersion::of_major(major), NumericVersion::of_major(major + 1)};
  }
  if (name.group == LibraryGroup::cudnn) {
    narrow_cudnn(range, trial, hosts);
  } else if (trial.cuda && (*trial.cuda)[0] >= first_stable_cuda) {
    if (name.stem == "nvrtc") {
      narrow_compiler(range, trial, hosts);
    } else if (name.stem == "cudart") {
      narrow_cudart(range, trial, hosts);
    }
  }
  return range;
}

VersionRange cudas_for(const Build& build, const std::vector<Host>& hosts) {
  const auto cuda = cuda_of(build);
  if (!cuda) {
    return {};
  }
  const NumericVersion next_minor((*cuda)[0], (*cuda)[1] + 1);
  const bool one_minor =
      !is_same_cuda_series(*cuda, next_minor) || std::ranges::any_of(hosts, [&](const Host& host) {
        return !runs_later_minors(host) && driver_ceiling(host).value()[0] == (*cuda)[0];
      });
  return {cuda->major_minor(), one_minor ? next_minor : NumericVersion((*cuda)[0] + 1, 0)};
}

bool RuntimeLibrary::may_run_on(const Gpu& gpu) const {
  const auto runs = [&](GpuTarget target) { return runs_cubin(*gpu.cc, target, cuda); };
  const auto compiles = [&](GpuTarget target) { return compiles_ptx(*gpu.cc, target); };
  // A Jetson's libraries come with its system, and some take desktop code by rules of their own.
  return !gpu.cc || sass.empty() || is_tegra(*gpu.cc) || std::ranges::any_of(sass, runs) ||
         std::ranges::any_of(ptx, compiles);
}

bool is_maths_library(std::string_view name) {
  const LibraryName parsed = LibraryName::parse(name);
  return parsed.group == LibraryGroup::cudnn ||
         includes(words("cublas cublaslt cufft curand cusolver cusparse"), parsed.stem);
}

const Gpu* gpu_without_code(const RuntimeLibrary& library, const Build& build,
                            const std::vector<Host>& hosts) {
  for (const Host& host : hosts) {
    for (const Gpu& gpu : host.gpus) {
      if (!library.may_run_on(gpu) && judge_on_gpu(build, *gpu.cc).verdict() != Verdict::fails) {
        return &gpu;
      }
    }
  }
  return nullptr;
}

std::string why_unsuited(const RuntimeLibrary& library, const Build& build,
                         const std::vector<Host>& hosts) {
  if (const auto cuda = cuda_of(build); cuda && library.cuda &&
                                        LibraryName::parse(library.name).is_gpu() &&
                                        !is_same_cuda_series(*cuda, *library.cuda)) {
    return fmt::format(
        "its {} is for CUDA {}, not {}", library.name,
        library.cuda->size() > 1 ? library.cuda->major_minor().str() : library.cuda->str(),
        cuda->str());
  }
  if (const VersionRange range = versions_for(build, library.name, hosts);
      library.version && !range.holds(*library.version)) {
    return fmt::format("its {} is {}, and {} is needed", library.name, library.version->str(),
                       range.str());
  }
  if (const auto before = cudas_for(build, hosts).before;
      before && library.cuda >= before &&
      LibraryName::parse(library.name).group == LibraryGroup::cuda) {
    return fmt::format("its {} is from CUDA {}, which needs a newer driver", library.name,
                       library.cuda->major_minor().str());
  }
  if (const Gpu* gpu = gpu_without_code(library, build, hosts);
      gpu != nullptr && is_maths_library(library.name)) {
    return fmt::format("its {} has no code for compute {}", library.name, gpu->cc->str());
  }
  return {};
}

}  // namespace tfget::inline compat
