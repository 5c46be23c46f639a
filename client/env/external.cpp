#include "client/env/external.hpp"

#include <algorithm>

#include "client/env/search_path.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline env {
namespace {

/// From conda-meta/NAME-VERSION-BUILD.json.
std::optional<Metadata> conda_identity(const Path& record) {
  Strings parts = split(record.stem().string(), '-');
  if (record.extension() != ".json" || parts.size() < 3) {
    return std::nullopt;
  }
  const auto version = Version::try_parse(parts[parts.size() - 2]);
  parts.resize(parts.size() - 2);
  const std::string name = join(parts, "-");
  return version && is_project_name(name) ? std::optional(Metadata{normal_name(name), *version})
                                          : std::nullopt;
}

/// Conda's names are its own, so one is believed only of a package that has no metadata of
/// Python's, and whose module of that name is among `modules`.
bool is_known_to_conda_alone(const Path& record, const std::string& name, const Strings& modules) {
  const auto is_its_own = [&](const std::string& entry) {
    return normal_name(cut(entry, ".").first) == name;
  };
  const auto entry = std::ranges::find_if(modules, is_its_own);
  const std::string text = entry != modules.end() ? read_file(record, limits::manifest) : "";
  return !text.empty() && contains(text, "site-packages/" + *entry) &&
         !contains(text, ".dist-info") && !contains(text, ".egg-info");
}

}  // namespace

std::vector<Path> external_directories(const Environment& environment) {
  const std::vector<Path> own = environment.layout().package_folders();
  std::vector<Path> sites = own;
  extend(sites, environment.python().system_sites);
  std::set<Path> seen;
  std::ranges::transform(own, std::inserter(seen, seen.end()), real_path);
  std::vector<Path> directories;
  for (const Path& site : sites) {
    std::vector<Path> added = directories_added_by(site);
    added.insert(added.begin(), site);
    std::ranges::copy_if(added, std::back_inserter(directories), [&](const Path& directory) {
      return !list_readable(directory).empty() && seen.insert(real_path(directory)).second;
    });
  }
  return directories;
}

std::vector<Installed> external_packages(const Environment& environment) {
  std::set<std::string> found;
  for (const Installed& package : environment.installed()) {
    found.insert(family_key(package.metadata.name));
  }
  std::vector<Installed> packages;
  for (const Path& directory : external_directories(environment)) {
    for (Installed& package : packages_in(directory)) {
      if (found.insert(family_key(package.metadata.name)).second) {
        // Another environment's receipt says nothing of this one.
        packages.push_back(environment.is_in_base(package)
                               ? std::move(package)
                               : Installed{std::move(package.metadata), package.info});
      }
    }
  }
  const Layout& layout = environment.layout();
  const std::vector<Path> records = list_readable(layout.root() / "conda-meta");
  const Strings modules = records.empty() ? Strings() : names_in(layout.folder(Scheme::platlib));
  for (const Path& record : records) {
    if (const auto identity = conda_identity(record);
        identity && !found.contains(family_key(identity->name)) &&
        is_known_to_conda_alone(record, identity->name, modules)) {
      packages.push_back({*identity, record});
    }
  }
  return packages;
}

}  // namespace tfget::inline env
