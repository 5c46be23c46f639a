#include "registry/choose/provides.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/flavour.hpp"
#include "registry/choose/public_builds.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/providers.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/backends.hpp"
#include "schema/compat/framework.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline choose {
namespace {

/// NVIDIA's wheels say it in their names: nvidia-cudnn-cu12.
std::optional<NumericVersion> cuda_in_name(std::string_view name) {
  std::string_view ending = name.substr(name.rfind('-') + 1);
  return consume(ending, "cu") ? NumericVersion::try_parse(ending) : std::nullopt;
}

/// From CUDA 13 most of them do not, and some keep the sonames of CUDA 12.
std::optional<NumericVersion> cuda_of_wheel(const Build& wheel) {
  const auto named = cuda_in_name(wheel.name);
  const auto stated = named ? named : wheel.cuda;
  return stated ? stated : catalogued_cuda(wheel.name, wheel.version);
}

/// A project's name stands for one of NVIDIA's libraries only until what it holds is known. That of
/// one that only depends on others, such as cuda-toolkit, never does: it may be for any CUDA.
bool has_provider(const Provides& provides, const LibraryNeed& need) {
  return provides.projects.contains(need.provider) &&
         (!LibraryName::parse(need.name).is_gpu() || family_of(need.provider) != nullptr ||
          (is_runtime_package(need.provider) && !provides.carried.contains(need.provider)));
}

/// One that has not been read tells it by its label, or by the CUDA runtime that it requires.
std::optional<NumericVersion> cuda_of_framework(const Build& framework) {
  if (const auto flavour = Flavour::of(framework.version); framework.cuda || flavour) {
    return framework.cuda ? framework.cuda : flavour->cuda;
  }
  for (const std::string& text : framework.requires_dist) {
    const auto requirement = starts_with_any(text, {"nvidia-cuda-runtime", "cuda-toolkit"})
                                 ? Requirement::try_parse_published(text)
                                 : std::nullopt;
    if (const auto floor = requirement ? Dependency{*requirement}.floor() : std::nullopt) {
      return floor->major_minor();
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_carrier(const Build& build) {
  return build.kind == ArtifactKind::runtime || is_runtime_package(build.name);
}

RuntimeLibrary carried_by(const Build& carrier, const std::string& library) {
  if (carrier.kind != ArtifactKind::runtime) {
    return {library, NumericVersion::leading(carrier.version.str()), cuda_of_wheel(carrier),
            carrier.sass, carrier.ptx};
  }
  const auto stated = carrier.provided_versions.find(library);
  std::optional<NumericVersion> version = stated != carrier.provided_versions.end()
                                              ? NumericVersion::leading(stated->second)
                                              : std::nullopt;
  if (!version && LibraryName::parse(library).group == LibraryGroup::cudnn) {
    version = carrier.cudnn;
  }
  return {library, version, carrier.cuda, carrier.sass, carrier.ptx};
}

std::string cuda_ending_of(const std::string& project) {
  return is_runtime_package(project) && cuda_in_name(project)
             ? project.substr(project.rfind('-') + 1)
             : "";
}

bool are_for_two_cudas(const std::string& left, const std::string& right) {
  return left != right && !cuda_ending_of(left).empty() && !cuda_ending_of(right).empty() &&
         left.substr(0, left.rfind('-')) == right.substr(0, right.rfind('-'));
}

bool Provides::has(const std::string& name, const Build& build) const {
  return libraries.contains(name) || std::ranges::any_of(carried, [&](const auto& carrier) {
           return std::ranges::any_of(carrier.second, [&](const RuntimeLibrary& library) {
             return lower(library.name) == lower(name) && why_unsuited(library, build, {}).empty();
           });
         });
}

void Provides::drop_useless(const std::vector<Host>& hosts) {
  std::vector<Gpu> gpus;
  for (const Host& host : hosts) {
    extend(gpus, host.gpus);
  }
  for (auto& [project, held] : carried) {
    std::erase_if(held, [&](const RuntimeLibrary& library) {
      return !gpus.empty() && is_maths_library(library.name) &&
             std::ranges::none_of(gpus, [&](const Gpu& gpu) { return library.may_run_on(gpu); });
    });
  }
}

void Provides::add(const Build& build) {
  projects.insert(build.name);
  carried.erase(build.name);
  borrowed.erase(build.name);
  cudas.erase(build.name);
  if (const auto cuda =
          build.name == flavoured_framework() ? cuda_of_framework(build) : std::nullopt) {
    cudas.emplace(build.name, *cuda);
  }
  for (const std::string& name : build.provides) {
    if (is_carrier(build)) {
      carried[build.name].push_back(carried_by(build, name));
    } else {
      libraries.insert(name);
    }
  }
}

Build with_provided(Build build, const Provides& provides, const std::set<std::string>& extras) {
  if (const auto cuda = lookup(provides.cudas, backend_chooser(build))) {
    build = with_backend_for(std::move(build), *cuda);
  }
  for (Backend& backend : build.backends) {
    backend.libraries = with_provided(with_backend(build, backend), provides, extras).libraries;
  }
  Strings met;
  for (const LibraryNeed& need : build.libraries) {
    if (need.from_host() &&
        (extras.contains(need.extra) || has_provider(provides, need) ||
         provides.has(need.name, build)) &&
        LibraryName::parse(need.name).group != LibraryGroup::driver) {
      met.push_back(need.name);
    }
  }
  return with_brought(std::move(build), met);
}

Build with_supplied(Build build, const Provides& provides, const std::set<std::string>& extras) {
  if (const auto own = provides.borrowed.find(build.name); own != provides.borrowed.end()) {
    build = with_brought(std::move(build), {own->second.begin(), own->second.end()});
  }
  return with_provided(std::move(build), provides, extras);
}

Build with_brought(Build build, const Strings& libraries) {
  for (LibraryNeed& need : build.libraries) {
    if (need.from_host() && includes(libraries, need.name)) {
      need.use = LibraryUse::dependency;
    }
  }
  return build;
}

Strings runtime_needs(const Build& build) {
  Strings names;
  for (const LibraryNeed& need : build.libraries) {
    if (need.from_host() && is_runtime_library(need.name) && !build.provides.contains(need.name)) {
      names.push_back(need.name);
    }
  }
  return names;
}

Strings companions_of(const Build& build) {
  const auto cuda = cuda_of(build);
  const std::string os = cuda ? Platform::parse(build.tag.platforms.front()).os : "";
  if (!cuda || !has_trait(build, os, Trait::uses_whole_toolkit)) {
    return {};
  }
  Strings names;
  for (const char* stem : {"cudart", "cufft", "curand", "cusparse", "cusolver"}) {
    if (const std::string suffix = cuda_library_suffix(stem, *cuda); !suffix.empty()) {
      names.push_back(nvidia_library_name(stem, suffix, os == "windows"));
    }
  }
  return names;
}

bool runs_ptxas(const Build& build) {
  return cuda_of(build) &&
         has_trait(build, Platform::parse(build.tag.platforms.front()).os, Trait::runs_ptxas);
}

std::string runtime_key(const Build& build, const Strings& libraries) {
  std::string key = cuda_of(build).value_or(NumericVersion()).str();
  for (const std::string& name : libraries) {
    key += " " + name + versions_for(build, name, {}).str();
  }
  return key;
}

}  // namespace tfget::inline choose
