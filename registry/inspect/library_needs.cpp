#include <algorithm>
#include <array>

#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/needs.hpp"
#include "registry/inspect/opened_names.hpp"
#include "schema/base/file.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/runtime.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

/// Bounds what is signed and stored for a build. The gravest needs are kept.
constexpr std::size_t most_libraries = 256;
constexpr std::size_t most_provided = 512;

bool comes_with_python(std::string_view name, const Tag& tag) {
  const bool before_3_8 = std::ranges::any_of(std::array{5U, 6U, 7U}, [&](unsigned minor) {
    return python_distance(tag, {{3, minor}}).has_value();
  });
  return tag.needs_python() &&
         (name == "vcruntime140.dll" || (name == "vcruntime140_1.dll" && !before_3_8));
}

/// Callers go from the gravest use to the mildest, so a library that is there stays as it is,
/// unless it was optional.
void add_library(const Survey& survey, LibraryNeed need, Evidence evidence, const Strings& run_path,
                 Build& build) {
  if (auto* known = find_by(build.libraries, need.name, &LibraryNeed::name)) {
    if (known->use == LibraryUse::optional && need.use != LibraryUse::optional) {
      const bool installed = !known->provider.empty() && known->extra.empty();
      known->use = installed ? LibraryUse::dependency : need.use;
    }
    return;
  }
  if (build.libraries.size() >= most_libraries) {
    if (need.use != LibraryUse::optional) {
      build.unknown.emplace("libraries");
    }
    return;
  }
  need.system = is_system_library(need.name) || comes_with_python(need.name, build.tag);
  if (const Dependency* provider = survey.providers.of_library(need.name, run_path)) {
    need.provider = provider->requirement.name;
    need.extra = provider->extra;
    if (need.extra.empty() && need.use != LibraryUse::optional) {
      need.use = LibraryUse::dependency;
    }
  }
  if (need.from_host() && build.tag.needs_python() && provider_rule(need.name).plugin) {
    need.use = LibraryUse::optional;
  }
  evidence.fact = "libraries:" + need.name;
  build.evidence.push_back(std::move(evidence));
  build.libraries.push_back(std::move(need));
}

bool is_musl_build(const Build& build) {
  return Platform::parse(build.tag.platforms[0]).libc == "musl";
}

LibraryUse use_of(const Part& part, std::string_view name, bool delayed) {
  if (part.role >= Role::side) {
    return LibraryUse::optional;
  }
  if (!delayed) {
    return part.role == Role::core ? LibraryUse::linked : LibraryUse::opened;
  }
  const LibraryGroup group = LibraryName::parse(name).group;
  const bool computes =
      group == LibraryGroup::driver || group == LibraryGroup::cuda || group == LibraryGroup::cudnn;
  return computes ? LibraryUse::opened : LibraryUse::optional;
}

/// A C library is loaded by programs that have no Python.
bool is_taken_for_granted(std::string_view name, const Build& build) {
  return is_platform_library(name) &&
         (build.kind != ArtifactKind::library || !is_python_library(name));
}

void add_named_by(const Survey& survey, const Part& part, LibraryUse use, Build& build) {
  const Module& module = part.module;
  for (const bool delayed : {false, true}) {
    const char* table = survey.windows() ? "imports" : "DT_NEEDED";
    for (const auto& name : delayed ? part.delayed_outside : part.outside) {
      if (use_of(part, name, delayed) == use && !is_taken_for_granted(name, build) &&
          !(is_musl_library(name) && is_musl_build(build))) {
        add_library(survey, {name, use}, {"", module.path, delayed ? "delay imports" : table},
                    module.binary.run_path, build);
      }
    }
  }
}

void add_preloaded(const Survey& survey, Build& build) {
  for (const auto& key : survey.framework.preload_keys) {
    if (const auto setting = survey.settings.used_libraries(key); setting && survey.windows()) {
      for (const auto& name : words(lower(setting->value), ",")) {
        add_library(survey, {name, LibraryUse::linked},
                    {"", setting->file, key, "loaded by the import"}, {}, build);
      }
    }
  }
}

bool core_links(const Parts& parts, std::string_view stem) {
  return std::ranges::any_of(parts, [&](const Part& part) {
    return part.role == Role::core &&
           std::ranges::any_of(part.module.binary.needed, [&](const std::string& name) {
             return LibraryName::parse(name).stem == stem;
           });
  });
}

/// The suffix that the build's versions imply for a library; empty if they do not tell.
std::string implied_suffix(const Survey& survey, std::string_view stem, const Build& build) {
  if (stem == "cudnn") {
    return build.cudnn ? std::to_string((*build.cudnn)[0]) : "";
  }
  if (stem == "nccl" || stem == "nvinfer") {
    // These have versions of their own, which only a dependency on their package tells.
    const Dependency* package = survey.providers.of_library(fmt::format("lib{}.so", stem));
    const auto version = package != nullptr ? package->floor() : std::nullopt;
    return version && !survey.windows() ? std::to_string((*version)[0]) : "";
  }
  return build.cuda && stem != "cupti" ? cuda_library_suffix(stem, *build.cuda) : "";
}

void add_opened(const Survey& survey, const std::map<std::string, Strings>& stems, LibraryUse use,
                Build& build) {
  for (const auto& [stem, keys] : stems) {
    const auto setting = survey.settings.number(keys);
    const std::string suffix = setting ? setting->value : implied_suffix(survey, stem, build);
    if (suffix.empty()) {
      if (use != LibraryUse::optional) {
        build.unknown.emplace(stem == "cudnn" ? "cudnn" : "libraries");
      }
      continue;
    }
    const std::string name = nvidia_library_name(stem, suffix, survey.windows());
    if (!build.provides.contains(name)) {
      add_library(survey, {name, use},
                  setting ? Evidence{"", setting->file, setting->key, "opened by name"}
                          : Evidence{"", "", "", "opened by name, which follows from the versions"},
                  {}, build);
    }
  }
}

/// A build with kernels of its own cannot compute without the maths library that it names for its
/// CUDA. Any other name may be one of several that it tries, or serve a feature apart.
LibraryUse use_of_opened(const std::string& name, const std::set<std::string>& all,
                         const Build& build) {
  const LibraryName library = LibraryName::parse(name);
  const std::string usual = build.cuda ? cuda_library_suffix(library.stem, *build.cuda) : "";
  const auto namesakes = std::ranges::count(
      all, library.stem, [](const std::string& each) { return LibraryName::parse(each).stem; });
  const bool is_the_one =
      usual.empty() ? namesakes == 1
                    : name == nvidia_library_name(library.stem, usual, name.ends_with(".dll"));
  const bool has_kernels = !build.sass.empty() || !build.ptx.empty();
  return has_kernels && is_the_one && is_maths_library(name) ? LibraryUse::opened
                                                             : LibraryUse::optional;
}

/// Of NVIDIA's own libraries, only cuDNN's front is nothing without those that it opens.
void add_opened_by_name(const Survey& survey, Build& build) {
  for (const Part& part : survey.parts) {
    const bool is_cudnn = LibraryName::parse(part.library_name()).group == LibraryGroup::cudnn;
    if (part.role > Role::gpu || (part.is_vendor() && !is_cudnn)) {
      continue;
    }
    const std::set<std::string> names = opened_names(part);
    for (const std::string& name : names) {
      const LibraryName library = LibraryName::parse(name);
      const bool is_own_part = library.group == LibraryGroup::cudnn && library.stem != "cudnn";
      if (!build.provides.contains(name) && (!part.is_vendor() || is_own_part)) {
        add_library(survey, {name, use_of_opened(name, names, build)},
                    {"", part.module.path, "constants", "opened by name"},
                    part.module.binary.run_path, build);
      }
    }
  }
}

void add_opened_libraries(const Survey& survey, Build& build) {
  if (survey.framework.marks.empty() && !is_nvidia_project(build.name)) {
    add_opened_by_name(survey, build);
  }
  if (!build.cuda && !build.unknown.contains("cuda") && build.sass.empty() && build.ptx.empty()) {
    return;
  }
  if (!core_links(survey.parts, survey.framework.unless_linked)) {
    add_opened(survey, survey.framework.opens, LibraryUse::opened, build);
    add_opened(survey, survey.framework.may_open, LibraryUse::optional, build);
  }
  add_library(survey, {driver_library(survey.windows() ? "windows" : "linux"), LibraryUse::opened},
              {"", "", "", "opened by the CUDA runtime"}, {}, build);
}

}  // namespace

void add_linked_libraries(const Survey& survey, Build& build) {
  add_preloaded(survey, build);
  for (const auto use : {LibraryUse::linked, LibraryUse::opened, LibraryUse::optional}) {
    for (const auto& part : survey.parts) {
      if (part.role != Role::sample) {
        add_named_by(survey, part, use, build);
      }
    }
  }
  for (const auto& part : survey.parts) {
    const bool linkable = part.module.binary.is_library && part.role != Role::sample &&
                          !(part.is_extension() && build.tag.needs_python());
    if (linkable && build.provides.size() < most_provided) {
      build.provides.insert(part.library_name());
    }
  }
}

void add_loading_needs(const Survey& survey, Build& build) {
  add_runtime_versions(survey, build);
  add_linked_libraries(survey, build);
  add_gpu_needs(survey, build);
  add_opened_libraries(survey, build);
}

}  // namespace tfget::inline inspect
