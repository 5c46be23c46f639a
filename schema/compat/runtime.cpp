#include "schema/compat/runtime.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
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

/// NVRTC writes the PTX of its own release, which an older driver cannot read.
void narrow_compiler(VersionRange& range, const NumericVersion& cuda,
                     const std::vector<Host>& hosts) {
  for (const Host& host : hosts) {
    if (const auto ceiling = driver_ceiling(host);
        ceiling && (*ceiling)[0] == cuda[0] && *ceiling >= cuda.major_minor()) {
      end_before(range, {(*ceiling)[0], (*ceiling)[1] + 1});
    }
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
  } else if (trial.cuda && name.stem == "nvrtc" && (*trial.cuda)[0] >= first_stable_cuda) {
    narrow_compiler(range, *trial.cuda, hosts);
  } else if (trial.cuda && name.stem == "cudart" &&
             has_trait(build, trial.os, Trait::checks_cuda_minor)) {
    range.from = trial.cuda->major_minor();
  }
  return range;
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
  return {};
}

}  // namespace tfget::inline compat
