#include "client/lock/view.hpp"

#include <algorithm>
#include <ranges>

#include "registry/choose/family.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline lock {
namespace {

constexpr std::size_t environments_shown = 3;

void add_offered(const Strings& names, const std::set<std::string>& offered, std::string_view noun,
                 std::set<std::string>& into) {
  for (const auto& name : words(join(names, ","), ", ")) {
    if (!offered.contains(normal_name(name))) {
      throw Error(ErrorKind::usage, fmt::format("it has no {} {}", noun, quoted_input(name)),
                  offered.empty() ? "it offers none"
                                  : "it offers " + join_briefly({offered.begin(), offered.end()}));
    }
    into.insert(normal_name(name));
  }
}

LockedPackage package_of(const LockedArtifact& artifact) {
  return {.name = artifact.name,
          .version = artifact.version,
          .files = {artifact.file.value()},
          .is_direct = artifact.is_direct,
          .unsupported = artifact.kind == "wheel" || artifact.kind == "sdist"
                             ? ""
                             : "an artifact of the kind " + quoted_input(artifact.kind)};
}

}  // namespace

void PartOptions::trim_defaults(Lock& lock) const {
  std::erase_if(lock.default_groups, [&](const std::string& group) {
    return without_default_groups || (without_dev && group == "dev");
  });
}

LockParts parts_of(const Lock& lock, const Strings& extras, const Strings& groups) {
  LockParts parts{.groups = lock.default_groups};
  std::set<std::string> offered = lock.groups;
  offered.insert(parts.groups.begin(), parts.groups.end());
  add_offered(extras, lock.extras, "extra", parts.extras);
  add_offered(groups, offered, "dependency group", parts.groups);
  return parts;
}

std::string why_not_for(const Lock& lock, const MarkerEnvironment& environment,
                        const LockParts& parts) {
  const auto holds = [&](const std::string& marker) {
    return LockMarker::parse(marker).holds(environment, parts);
  };
  const std::string& python = environment.at("python_full_version");
  const auto excludes = [&](const std::string& range) {
    const auto version = Version::try_parse(python);
    return !range.empty() && version &&
           !Specifiers::try_parse_published(range).value().contains(
               Version{.release = version->release});
  };
  if (!lock.environments.empty() && std::ranges::none_of(lock.environments, holds)) {
    const auto shown = lock.environments | std::views::take(environments_shown);
    const std::size_t rest = lock.environments.size() - shown.size();
    return fmt::format("it is only for {}{}", join(shown, "; or "),
                       rest > 0 ? "; or " + count_of(rest, "other environment") : "");
  }
  if (excludes(lock.requires_python)) {
    return "it needs Python " + lock.requires_python;
  }
  for (const LockedPackage& package : lock.packages) {
    if (holds(package.marker) && excludes(package.requires_python)) {
      return fmt::format("its {} needs Python {}", package.name, package.requires_python);
    }
  }
  return {};
}

std::vector<const LockedHost*> hosts_like(const Lock& lock, const MarkerEnvironment& environment) {
  std::vector<const LockedHost*> hosts;
  for (const LockedHost& host : lock.hosts) {
    if (LockMarker::parse(host.marker).holds(environment)) {
      hosts.push_back(&host);
    }
  }
  return hosts;
}

std::vector<LockedPackage> packages_for(const Lock& lock, const MarkerEnvironment& environment,
                                        const LockParts& parts, const LockedHost* host) {
  std::vector<LockedPackage> packages;
  for (const LockedPackage& package : lock.packages) {
    if (LockMarker::parse(package.marker).holds(environment, parts) &&
        (host == nullptr || !host->without.contains(package.name))) {
      packages.push_back(package);
    }
  }
  for (const Digest& digest : host != nullptr ? host->with : std::set<Digest>()) {
    if (const LockedArtifact& artifact = lock.artifacts.at(digest);
        artifact.kind != to_string(ArtifactKind::runtime)) {
      packages.push_back(package_of(artifact));
    }
  }
  std::ranges::stable_sort(packages, {}, &LockedPackage::name);
  return packages;
}

std::map<std::string, Pin> pins_for(const Lock& lock, const MarkerEnvironment& environment,
                                    const std::string& host) {
  const auto alike = hosts_like(lock, environment);
  const auto own = std::ranges::find(alike, host, &LockedHost::name);
  const bool is_known = own != alike.end();
  std::vector<LockedPackage> packages = packages_for(
      lock, environment, {lock.extras, lock.default_groups}, is_known ? *own : nullptr);
  // Where the lock says nothing for this environment, the versions of the others keep hosts alike.
  packages.insert(packages.end(), lock.packages.begin(), lock.packages.end());
  std::map<std::string, Pin> pins;
  for (const LockedPackage& package : packages) {
    if (!package.version) {
      continue;
    }
    Pin pin{*package.version};
    for (const LockedFile& file : package.files) {
      if (is_known && file.sha256) {
        pin.digests.insert(*file.sha256);
      }
    }
    pins.emplace(family_key(package.name), std::move(pin));
  }
  return pins;
}

}  // namespace tfget::inline lock
