#include "registry/inspect/providers.hpp"

#include <algorithm>
#include <ranges>

#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::size_t most_requirements = 2000;

MarkerEnvironment environment_of(const Tag& tag) {
  const Platform platform = Platform::parse(tag.platforms[0]);
  const bool windows = platform.os == "windows";
  // Where the tag allows many Pythons, any recent one stands for them.
  std::string python = "3.12";
  if (std::string_view name = tag.pythons[0];
      consume(name, "cp") && name.size() >= 2 && tag.abis[0] != "abi3") {
    python = fmt::format("{}.{}", name[0], name.substr(1));
  }
  return {{"os_name", windows ? "nt" : "posix"},
          {"sys_platform", windows ? "win32" : "linux"},
          {"platform_system", windows ? "Windows" : "Linux"},
          {"platform_machine", windows && platform.arch == "x86_64" ? "AMD64" : platform.arch},
          {"implementation_name", "cpython"},
          {"platform_python_implementation", "CPython"},
          {"python_version", python},
          {"python_full_version", python + ".0"}};
}

std::optional<Dependency> read_dependency(std::string_view text,
                                          const MarkerEnvironment& environment) {
  // The resolver reports a requirement that cannot be read.
  auto requirement = Requirement::try_parse_published(text);
  if (!requirement) {
    return std::nullopt;
  }
  if (requirement->applies(environment)) {
    return Dependency{std::move(*requirement), {}};
  }
  for (const auto& word : words(requirement->marker->str(), "\"'")) {
    if (is_project_name(word) && requirement->applies(environment, {normal_name(word)})) {
      return Dependency{std::move(*requirement), normal_name(word)};
    }
  }
  return std::nullopt;
}

/// "tensorrt-cu12-libs" becomes "tensorrt-libs".
std::string without_cuda_ending(std::string_view package) {
  Strings parts = split(package, '-');
  std::erase_if(parts,
                [](std::string_view part) { return consume(part, "cu") && parse_uint(part); });
  return join(parts, "-");
}

/// As pyarrow is for libarrow_python.so.
bool is_named_for(std::string_view package, std::string_view library) {
  const std::string stem = normal_name(LibraryName::parse(library).stem) + "-";
  return std::ranges::any_of(Strings{"", "lib", "py"}, [&](const std::string& prefix) {
    std::string_view name = package;
    return consume(name, prefix) && stem.starts_with(std::string(name) + "-");
  });
}

/// Whether the run path leads to the package's folder in site-packages.
bool is_on_run_path(std::string_view package, const Strings& run_path) {
  const std::string folder = fmt::format("../{}/", replace_all(package, "-", "_"));
  return std::ranges::any_of(run_path, [&](const std::string& entry) {
    return contains(entry, "ORIGIN") && contains(entry + "/", folder);
  });
}

}  // namespace

std::optional<NumericVersion> Dependency::floor() const {
  for (const auto& clause : split(requirement.specifiers.str(), ',')) {
    if (std::string_view rest = trim(clause);
        consume(rest, "==") || consume(rest, ">=") || consume(rest, "~=")) {
      return NumericVersion::leading(trim(rest));
    }
  }
  return std::nullopt;
}

Providers::Providers(const Build& build)
    : m_portable(!build.tag.platforms[0].starts_with("linux_")) {
  const MarkerEnvironment environment = environment_of(build.tag);
  std::vector<Dependency> of_extras;
  for (const auto& text : build.requires_dist | std::views::take(most_requirements)) {
    if (auto dependency = read_dependency(text, environment)) {
      (dependency->extra.empty() ? m_dependencies : of_extras).push_back(std::move(*dependency));
    }
  }
  extend(m_dependencies, std::move(of_extras));
}

const Dependency* Providers::named(std::string_view package) const {
  const auto [name, rest] = cut(package, "[");
  const std::string wanted(cut(rest, "]").first);
  for (const auto& dependency : m_dependencies) {
    const auto& extras = dependency.requirement.extras;
    if (without_cuda_ending(dependency.requirement.name) == name &&
        (wanted.empty() || extras.contains(wanted) || extras.contains("all"))) {
      return &dependency;
    }
  }
  return nullptr;
}

const Dependency* Providers::of_library(std::string_view name, const Strings& run_path) const {
  for (const auto& package : provider_rule(name).packages) {
    if (const Dependency* dependency = named(package)) {
      return dependency;
    }
  }
  if (LibraryName::parse(name).group != LibraryGroup::other || is_system_library(name)) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(m_dependencies, [&](const Dependency& each) {
    const std::string package = without_cuda_ending(each.requirement.name);
    return is_on_run_path(package, run_path) || (m_portable && is_named_for(package, name));
  });
  return found != m_dependencies.end() ? &*found : nullptr;
}

}  // namespace tfget::inline inspect
