#include <algorithm>

#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/needs.hpp"
#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"
#include "schema/compat/cuda.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

/// The targets that most of some parts' code has, and the part with most of that code.
struct MainCode {
  GpuTargets targets;
  const Part* part = nullptr;
  const FatbinGroup* group = nullptr;
};

MainCode main_code(const std::vector<const Part*>& parts) {
  std::map<GpuTargets, std::uint64_t> weights;
  for (const Part* part : parts) {
    for (const auto& [targets, group] : part->gpu_code) {
      weights[targets] += group.weight;
    }
  }
  // nvcc adds an empty container without PTX when it links, which can outweigh a tiny kernel.
  const auto is_stub = [&](const auto& entry) {
    return entry.first.ptx.empty() && entry.second <= 2 * limits::kib * entry.first.sass.size();
  };
  if (!std::ranges::all_of(weights, is_stub)) {
    std::erase_if(weights, is_stub);
  }
  MainCode main{
      std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first};
  for (const Part* part : parts) {
    const auto found = part->gpu_code.find(main.targets);
    if (found != part->gpu_code.end() &&
        (main.group == nullptr || found->second.weight > main.group->weight)) {
      main.part = part;
      main.group = &found->second;
    }
  }
  for (const auto& [targets, weight] : weights) {
    add_covered_targets(targets, main.targets);
  }
  return main;
}

std::vector<const Part*> holding_code(const Parts& parts, Role role) {
  std::vector<const Part*> chosen;
  for (const auto& part : parts) {
    if (part.role == role && !part.gpu_code.empty()) {
      chosen.push_back(&part);
    }
  }
  return chosen;
}

std::optional<MainCode> add_targets(const Parts& parts, Build& build) {
  const auto core = holding_code(parts, Role::core);
  const auto chosen = core.empty() ? holding_code(parts, Role::gpu) : core;
  if (chosen.empty()) {
    return std::nullopt;
  }
  MainCode main = main_code(chosen);
  build.sass = main.targets.sass;
  build.ptx = main.targets.ptx;
  build.ptx_version = main.group->ptx_version;
  if (core.empty()) {
    // Modules beside the GPU module are builds for other GPUs, and one is picked at run time.
    const auto folder = [](const Part* part) { return Path(part->module.path).parent_path(); };
    for (const Part* part : holding_code(parts, Role::side)) {
      if (folder(part) == folder(main.part) && part->outside == main.part->outside) {
        GpuTargets targets = main_code({part}).targets;
        build.sass.merge(targets.sass);
      }
    }
  }
  add_target_evidence(
      {"", main.part->module.path, main.group->section, count_of(main.group->count, "fatbin")},
      build);
  return main;
}

/// Calls `visit` with each library that the core and the GPU path name, and the part that does.
template <class Visit>
void for_each_used_library(const Parts& parts, const Visit& visit) {
  for (const auto& part : parts) {
    if (part.role > Role::gpu) {
      continue;
    }
    for (const Strings* names : {&part.module.binary.needed, &part.module.binary.delayed}) {
      for (const auto& name : *names) {
        visit(normal_library_name(name, part.module.binary.format), part);
      }
    }
  }
}

std::optional<VersionReading> cuda_from_libraries(const Parts& parts) {
  std::optional<VersionReading> best;
  for_each_used_library(parts, [&](const std::string& name, const Part& part) {
    const auto version = cuda_in_soname(name);
    if (version && (!best || std::pair(*version, version->size()) >
                                 std::pair(best->version, best->version.size()))) {
      best = {*version, {"cuda", part.module.path, "", "links " + name}};
    }
  });
  return best;
}

std::optional<VersionReading> cuda_from_code(const MainCode& main) {
  const Module& module = main.part->module;
  const FatbinGroup& group = *main.group;
  const auto by_ptx =
      group.ptx_version ? std::optional(first_cuda_with_ptx(*group.ptx_version)) : std::nullopt;
  const auto by_cubin =
      group.cubin ? read_cubin_toolkit(File::open(module.file), *group.cubin) : std::nullopt;
  // clang may write older PTX than the toolkit's own compiler would.
  if (by_cubin > by_ptx) {
    return VersionReading{*by_cubin,
                          {"cuda", module.path, group.section, "a cubin's toolkit version"}};
  }
  if (by_ptx) {
    return VersionReading{*by_ptx,
                          {"cuda", module.path, group.section, "PTX " + group.ptx_version->str()}};
  }
  return std::nullopt;
}

std::optional<VersionReading> cuda_from_settings(const Survey& survey) {
  const auto setting = survey.settings.number(survey.framework.cuda_keys);
  if (!setting) {
    return std::nullopt;
  }
  const auto version = setting->value.starts_with("64_")
                           ? cuda_of_windows_suffix(setting->value)
                           : NumericVersion::try_parse(setting->value);
  if (!version) {
    return std::nullopt;
  }
  return VersionReading{version->size() > 2 ? version->major_minor() : *version,
                        {"cuda", setting->file, setting->key, setting->value}};
}

std::optional<VersionReading> cudnn_from_libraries(const Parts& parts) {
  std::optional<VersionReading> found;
  for_each_used_library(parts, [&](const std::string& name, const Part& part) {
    const LibraryName library = LibraryName::parse(name);
    if (const auto major = parse_uint(cut(library.suffix, ".").first);
        !found && library.group == LibraryGroup::cudnn && major && *major < 100) {
      found = {NumericVersion::of_major(static_cast<std::uint32_t>(*major)),
               {"cudnn", part.module.path, "", "links " + name}};
    }
  });
  return found;
}

std::optional<VersionReading> cudnn_from_settings(const Survey& survey) {
  const auto major = survey.settings.number(survey.framework.cudnn_keys);
  if (!major) {
    return std::nullopt;
  }
  const NumericVersion version = NumericVersion::parse(replace_all(major->value, "64_", ""));
  const auto minor = survey.settings.number(survey.framework.cudnn_minor_keys);
  if (const auto number = minor ? NumericVersion::try_parse(minor->value) : std::nullopt) {
    return VersionReading{{version[0], (*number)[0]},
                          {"cudnn", minor->file, minor->key, minor->value}};
  }
  return VersionReading{version.size() > 2 ? version.major_minor() : version,
                        {"cudnn", major->file, major->key, major->value}};
}

std::optional<VersionReading> cudnn_from_dependency(const Survey& survey) {
  const Dependency* package = survey.providers.named("nvidia-cudnn");
  const auto floor = package != nullptr ? package->floor() : std::nullopt;
  if (!floor) {
    return std::nullopt;
  }
  // A floor of 9.0 only asks for that major version.
  return VersionReading{
      (*floor)[1] > 0 ? floor->major_minor() : NumericVersion::of_major((*floor)[0]),
      {"cudnn", "METADATA", "Requires-Dist", package->requirement.str()}};
}

/// CPU builds ship CUDA's headers too, so the switch outranks a version found in them.
bool is_configured_for_cuda(const Survey& survey) {
  const Strings& switches = survey.framework.cuda_switches;
  return !switches.empty() &&
         survey.settings.flag(switches).value_or(cuda_from_settings(survey).has_value());
}

/// For a build whose kernels were not found. TensorFlow makes machine code for each target, and
/// PTX too for `compute_75` and `7.5`; a header's `75` does not tell.
void add_configured_targets(const Survey& survey, Build& build) {
  const auto setting = survey.settings.list(survey.framework.target_keys);
  if (!setting) {
    return;
  }
  for (const auto& word : words(setting->value, " \t\r'\",:=[()")) {
    const bool bare = parse_uint(word).has_value();
    if (const auto target = GpuTarget::try_parse(bare ? "sm_" + word : word)) {
      build.sass.insert(*target);
      if (bare) {
        build.unknown.emplace("ptx");
      } else if (!word.starts_with("sm")) {
        build.ptx.insert(*target);
      }
    }
  }
  add_target_evidence({"", setting->file, setting->key, "no fatbin was found"}, build);
}

void take(const std::optional<VersionReading>& reading, std::optional<NumericVersion>& field,
          Build& build) {
  if (reading) {
    field = reading->version;
    build.evidence.push_back(reading->evidence);
  }
}

}  // namespace

std::optional<VersionReading> most_exact(
    const std::vector<std::optional<VersionReading>>& readings) {
  std::optional<VersionReading> best;
  for (const auto& reading : readings) {
    if (reading && (!best || (best->version.size() == 1 && reading->version.size() > 1 &&
                              reading->version[0] == best->version[0]))) {
      best = reading;
    }
  }
  return best;
}

void add_target_evidence(const Evidence& source, Build& build) {
  for (const auto& [fact, targets] : {std::pair{"sass", &build.sass}, {"ptx", &build.ptx}}) {
    if (!targets->empty()) {
      build.evidence.emplace_back(source).fact = fact;
    }
  }
}

GpuTargets main_targets(const std::vector<const Part*>& parts) {
  const MainCode main = main_code(parts);
  const auto& code = main.part->gpu_code;
  return std::ranges::find(code, main.group, [](const auto& entry) { return &entry.second; })
      ->first;
}

void add_gpu_needs(const Survey& survey, Build& build) {
  const auto main = add_targets(survey.parts, build);
  const auto linked = cuda_from_libraries(survey.parts);
  const bool configured = is_configured_for_cuda(survey);
  if (!linked && !build.uses_cuda() && !configured) {
    return;
  }
  if (!main) {
    add_configured_targets(survey, build);
  }
  take(
      most_exact({linked, cuda_from_settings(survey), main ? cuda_from_code(*main) : std::nullopt}),
      build.cuda, build);
  if (!build.cuda && (main || configured)) {
    build.unknown.emplace("cuda");
  }
  const auto cudnn = most_exact({cudnn_from_libraries(survey.parts), cudnn_from_settings(survey)});
  if (cudnn || survey.framework.opens.contains("cudnn")) {
    take(most_exact({cudnn, cudnn_from_dependency(survey)}), build.cudnn, build);
  }
}

}  // namespace tfget::inline inspect
