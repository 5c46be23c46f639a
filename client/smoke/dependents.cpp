#include "client/smoke/dependents.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/inspect/isa/declared.hpp"
#include "registry/inspect/parts.hpp"
#include "schema/base/file.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline smoke {
namespace {

/// Each key leads to the changed project behind it.
struct Changes {
  std::map<std::string, std::string> families;
  std::map<std::string, std::string> libraries;

  void add(const Build& build, const std::string& project) {
    families.emplace(family_key(build.name), project);
    for (const std::string& name : build.provides) {
      libraries.emplace(lower(name), project);
    }
  }
};

std::string declared_change(const Installed& package, const Changes& changes,
                            const MarkerEnvironment& markers) {
  const auto extras = package.receipt ? package.receipt->extras : std::set<std::string>();
  for (const std::string& text : package.metadata.requires_dist) {
    const auto requirement = Requirement::try_parse_published(text);
    if (const auto project = requirement && requirement->applies(markers, extras)
                                 ? lookup(changes.families, family_key(requirement->name))
                                 : std::nullopt) {
      return *project;
    }
  }
  return {};
}

/// The libraries that its binaries take from outside it.
std::set<std::string> outside_libraries(const Installed& package) {
  if (package.receipt) {
    return to_set(mapped(package.receipt->build.libraries, &LibraryNeed::name));
  }
  std::set<std::string> needed;
  std::set<std::string> held;
  for (const std::string& path : package.files()) {
    if (is_library_filename(path) || path.ends_with(".pyd")) {
      const Binary binary = try_read_binary(path).value_or(Binary());
      held.insert({std::string(base_name(path)), binary.soname});
      needed.insert(binary.needed.begin(), binary.needed.end());
    }
  }
  std::erase_if(needed, [&](const std::string& name) { return held.contains(name); });
  return needed;
}

/// No symbol shows it: a module asks NumPy for its table of functions by this name.
bool uses_numpys_api(const Installed& package) {
  const auto asks = [](const std::string& path) {
    const auto binary =
        is_library_filename(path) || path.ends_with(".pyd") ? try_read_binary(path) : std::nullopt;
    return binary && mentions_any(File::open(path), *binary, {"_ARRAY_API"});
  };
  return family_of(package.metadata.name) != nullptr ||
         (!is_runtime_package(package.metadata.name) && std::ranges::any_of(package.files(), asks));
}

std::string change_under(const Installed& package, const Changes& changes,
                         const MarkerEnvironment& markers) {
  if (std::string project = declared_change(package, changes, markers); !project.empty()) {
    return project;
  }
  if (package.receipt && package.receipt->build.tag.is_pure()) {
    return {};
  }
  for (const std::string& name :
       changes.libraries.empty() ? std::set<std::string>() : outside_libraries(package)) {
    if (const auto project = lookup(changes.libraries, lower(name))) {
      return *project;
    }
  }
  return changes.families.contains("numpy") && uses_numpys_api(package) ? "numpy" : "";
}

bool only_carries(const Installed& package) {
  const std::string& name = package.metadata.name;
  return is_runtime_package(name) || is_gpu_plugin(name) || package.is_runtime();
}

}  // namespace

std::vector<Dependent> dependents_of(const std::vector<Build>& changed,
                                     const Environment& environment) {
  Changes changes;
  for (const Build& build : changed) {
    changes.add(build, build.name);
  }
  const MarkerEnvironment& markers = environment.python().markers;
  const auto is_news = [&](const Installed& package) {
    return !changed.empty() && !changes.families.contains(family_key(package.metadata.name));
  };
  for (std::size_t known = 0; known != changes.families.size();) {
    known = changes.families.size();
    for (const Installed& package : environment.installed()) {
      if (const std::string project = only_carries(package) && is_news(package)
                                          ? change_under(package, changes, markers)
                                          : "";
          !project.empty()) {
        changes.add(package.as_supplier(), project);
      }
    }
  }
  std::vector<Dependent> dependents;
  for (const Installed* each : environment.with_base_packages()) {
    const Installed& package = *each;
    if (std::string project = !only_carries(package) && is_news(package)
                                  ? change_under(package, changes, markers)
                                  : "";
        !project.empty()) {
      dependents.push_back({package, std::move(project)});
    }
  }
  return dependents;
}

}  // namespace tfget::inline smoke
