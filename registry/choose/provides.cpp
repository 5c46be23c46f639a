#include "registry/choose/provides.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline choose {
namespace {

/// NVIDIA's wheels say it in their names: nvidia-cudnn-cu12.
std::optional<NumericVersion> cuda_in_name(std::string_view name) {
  std::string_view ending = name.substr(name.rfind('-') + 1);
  return consume(ending, "cu") ? NumericVersion::try_parse(ending) : std::nullopt;
}

bool carries(const Provides& provides, const std::string& name, const Build& build) {
  return std::ranges::any_of(provides.carried, [&](const auto& carrier) {
    return std::ranges::any_of(carrier.second, [&](const RuntimeLibrary& library) {
      return lower(library.name) == lower(name) && why_unsuited(library, build, {}).empty();
    });
  });
}

}  // namespace

bool is_carrier(const Build& build) {
  return build.kind == ArtifactKind::runtime || is_runtime_package(build.name);
}

RuntimeLibrary carried_by(const Build& carrier, const std::string& library) {
  if (carrier.kind != ArtifactKind::runtime) {
    return {library, NumericVersion::leading(carrier.version.str()), cuda_in_name(carrier.name)};
  }
  const auto stated = carrier.provided_versions.find(library);
  std::optional<NumericVersion> version = stated != carrier.provided_versions.end()
                                              ? NumericVersion::leading(stated->second)
                                              : std::nullopt;
  if (!version && LibraryName::parse(library).group == LibraryGroup::cudnn) {
    version = carrier.cudnn;
  }
  return {library, version, carrier.cuda};
}

void Provides::add(const Build& build) {
  projects.insert(build.name);
  carried.erase(build.name);
  borrowed.erase(build.name);
  for (const std::string& name : build.provides) {
    if (is_carrier(build)) {
      carried[build.name].push_back(carried_by(build, name));
    } else {
      libraries.insert(name);
    }
  }
}

Build with_provided(Build build, const Provides& provides, const std::set<std::string>& extras) {
  Strings met;
  for (const LibraryNeed& need : build.libraries) {
    if (need.from_host() &&
        (provides.libraries.contains(need.name) || provides.projects.contains(need.provider) ||
         extras.contains(need.extra) || carries(provides, need.name, build)) &&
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
    if (need.from_host() && std::ranges::find(libraries, need.name) != libraries.end()) {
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

std::string runtime_key(const Build& build, const Strings& libraries) {
  std::string key = cuda_of(build).value_or(NumericVersion()).str();
  for (const std::string& name : libraries) {
    key += " " + name + versions_for(build, name, {}).str();
  }
  return key;
}

}  // namespace tfget::inline choose
