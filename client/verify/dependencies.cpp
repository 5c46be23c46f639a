#include "client/verify/dependencies.hpp"

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline verify {
namespace {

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
    found = other.title() + (stands ? "" : ", which cannot replace it,");
  }
  if (found.empty()) {
    return why.empty()
               ? fmt::format("dependency: it needs {}, which is not installed", requirement.str())
               : "";
  }
  return fmt::format("dependency: it needs {}{}, and {} is installed", requirement.str(),
                     why.empty() ? "" : " (" + why + ")", found);
}

/// Each with its problem in words.
std::vector<std::pair<Requirement, std::string>> unmet_of(const Installed& package,
                                                          const Environment& environment) {
  std::vector<Bound> bounds;
  for (const auto& text : package.metadata.requires_dist) {
    if (auto requirement = Requirement::try_parse_published(text);
        requirement && requirement->applies(environment.python().markers)) {
      bounds.push_back({std::move(*requirement)});
    }
  }
  extend(bounds, known_bounds(as_candidate(package)->build));
  std::vector<std::pair<Requirement, std::string>> found;
  for (const Bound& bound : bounds) {
    if (std::string problem = unmet(bound.requirement, bound.why, package, environment);
        !problem.empty()) {
      found.emplace_back(bound.requirement, std::move(problem));
    }
  }
  return found;
}

bool is_set_apart(const Installed& package) {
  return package.receipt && package.receipt->preload.is_apart;
}

}  // namespace

std::vector<Requirement> unmet_requirements(const Installed& package,
                                            const Environment& environment) {
  return mapped(unmet_of(package, environment), [](const auto& each) { return each.first; });
}

Strings dependency_problems(const Installed& package, const Environment& environment) {
  const Build build = as_candidate(package)->build;
  const MarkerEnvironment& markers = environment.python().markers;
  Strings problems =
      mapped(unmet_of(package, environment), [](const auto& each) { return each.second; });
  for (const Installed& other : environment.installed()) {
    const std::string& name = other.metadata.name;
    if (are_for_two_cudas(name, build.name) && !is_set_apart(package) && !is_set_apart(other) &&
        std::ranges::any_of(
            filtered(other.files(), is_library_filename),
            [own = package.files()](const std::string& path) { return includes(own, path); })) {
      problems.push_back(fmt::format(
          "dependency: {} is installed too, and the two overwrite each other's files; `tfget "
          "install --reinstall` with both names puts them in separate directories",
          other.title()));
    }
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

}  // namespace tfget::inline verify
