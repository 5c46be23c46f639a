#include "client/verify/examine.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "registry/inspect/inspect.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline verify {
namespace {

Build inspect_in_place(const Installed& package, const Host& host) {
  if (package.receipt) {
    return package.receipt->build;
  }
  const Path site = package.info.parent_path();
  Manifest manifest;
  for (auto& path :
       is_runtime_package(package.metadata.name) ? Strings() : package.paths_in_site()) {
    if (const auto stamp = stamp_of(site / path);
        stamp && stamp->regular && !path.ends_with(".pyc")) {
      manifest.files.push_back({std::move(path), stamp->executable.value_or(false), stamp->size});
    }
  }
  std::ranges::sort(manifest.files, {}, &ManifestFile::path);
  // It is installed, so only its binaries can count against it, not what its tag promised.
  Tag tag{{"py2", "py3"}, {"none"}, {host.os + "_" + host.arch}};
  const auto stated =
      is_file(package.info / "WHEEL")
          ? Tag::try_parse(first_header(parse_headers(read_text(package.info / "WHEEL")), "tag"))
          : std::nullopt;
  if (stated && stated->abis != Strings{"none"}) {
    tag = {stated->pythons, stated->abis, tag.platforms};
  }
  if (stated && stated->is_pure()) {
    tag.platforms = stated->platforms;
  }
  return inspect_unpacked(package.metadata, tag, manifest, site);
}

bool has_gpu_plugin(const Family& family, const std::vector<Examined>& all) {
  return std::ranges::any_of(all, [&](const Examined& other) {
    return other.build.uses_cuda() && includes(family.gpu_plugins, other.build.name);
  });
}

/// Empty if `requirement` is met. One with a `why` is a bound, which asks for nothing.
std::string unmet(const Requirement& requirement, const std::string& why, const Installed& package,
                  const Environment& environment) {
  std::string found;
  for (const Installed* importable : environment.importable()) {
    const Installed& other = *importable;
    const std::string& name = other.metadata.name;
    // A stub does not meet its own dependency.
    if (name != requirement.name && (!are_siblings(name, requirement.name) ||
                                     are_siblings(package.metadata.name, requirement.name))) {
      continue;
    }
    const bool stands = stands_for(as_candidate(other)->build, requirement.name);
    if (stands && requirement.specifiers.contains(other.metadata.version)) {
      return {};
    }
    found = other.title() + (stands ? "" : ", which does not offer as much,");
  }
  if (found.empty()) {
    return why.empty()
               ? fmt::format("dependency: it needs {}, which is not installed", requirement.str())
               : "";
  }
  return fmt::format("dependency: it needs {}{}, and {} is installed", requirement.str(),
                     why.empty() ? "" : " (" + why + ")", found);
}

}  // namespace

Strings dependency_problems(const Installed& package, const Environment& environment) {
  const Build build = as_candidate(package)->build;
  const MarkerEnvironment& markers = environment.python().markers;
  Strings problems;
  for (const auto& text : package.metadata.requires_dist) {
    if (const auto requirement = Requirement::try_parse_published(text);
        requirement && requirement->applies(markers)) {
      problems.push_back(unmet(*requirement, "", package, environment));
    }
  }
  for (const Bound& bound : known_bounds(build)) {
    problems.push_back(unmet(bound.requirement, bound.why, package, environment));
  }
  std::erase(problems, "");
  for (const Installed& other : environment.installed()) {
    const std::string& name = other.metadata.name;
    if (other.info == package.info || (name != build.name && !are_siblings(name, build.name))) {
      continue;
    }
    const CandidatePtr rival = as_candidate(other);
    const bool both_stubs = !stub_requirements(build, markers).empty() &&
                            !stub_requirements(rival->build, markers).empty();
    if (displaces(rival->build, build, markers) && !both_stubs) {
      problems.push_back(
          fmt::format("dependency: {} is installed too, and the two overwrite each other's files; "
                      "`tfget install --reinstall NAME` keeps the one that you name",
                      other.title()));
    }
  }
  return problems;
}

std::vector<Examined> examine(const Environment& environment, const Host& host, bool smoke,
                              Reporter& reporter) {
  std::vector<Examined> all;
  for (const Installed& package : environment.installed()) {
    Examined& examined = all.emplace_back(
        Examined{inspect_in_place(package, host), family_of(package.metadata.name) != nullptr});
    examined.problems = dependency_problems(package, environment);
  }
  const Provides provides = environment.provides();
  for (std::size_t index = 0; index < all.size(); ++index) {
    Examined& examined = all[index];
    const Build& build = examined.build;
    const Family* family = family_of(build.name);
    const bool through_plugin = family != nullptr && has_gpu_plugin(*family, all);
    const bool strict = is_held_strictly(build.name, false, false);
    const Device device = family != nullptr && !through_plugin && !host.gpus.empty()
                              ? Device::gpu
                              : (strict ? Device::automatic : Device::cpu);
    examined.judgement = judge_all(
        with_supplied(build, provides, {}), {host}, device,
        strict ? std::set<Cause>() : std::set<Cause>(lenient_causes.begin(), lenient_causes.end()));
    for (Finding& finding : examined.judgement.findings) {
      if (finding.cause == Cause::no_gpu && family != nullptr && !build.uses_cuda()) {
        finding.message = "built without CUDA, so the GPU sits idle";
        finding.hint = fmt::format("replace it with a CUDA build of {}, if you want the GPU used",
                                   family->gpu.empty() ? build.name : family->gpu);
      }
    }
    if (smoke && family != nullptr) {
      Installed subject = environment.installed()[index];
      subject.receipt = Receipt{
          .build = build,
          .device = !host.gpus.empty() && (build.uses_cuda() || through_plugin) ? Device::gpu
                                                                                : Device::cpu};
      examined.smoke = smoke_test(subject, {environment, host}, reporter);
    }
  }
  return all;
}

}  // namespace tfget::inline verify
