#include "client/install/environment.hpp"

#include <algorithm>

#include "client/install/restart.hpp"
#include "client/resolve/rivals.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/archive/record.hpp"
#include "schema/base/files.hpp"
#include "schema/base/spelling.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget {
namespace {

/// A package whose metadata is damaged is still there, and its folder's name says what it is.
std::optional<Metadata> read_metadata(const Path& info) {
  try {
    return Metadata::parse(read_file(
        is_file(info) ? info : info / (info.extension() == ".dist-info" ? "METADATA" : "PKG-INFO"),
        limits::metadata_file));
  } catch (const Error&) {
    const Strings parts = split(info.stem().string(), '-');
    const auto version = parts.size() >= 2 && is_project_name(parts[0])
                             ? Version::try_parse(parts[1])
                             : std::nullopt;
    return version && !list_folder(info).empty()
               ? std::optional(Metadata{normal_name(parts[0]), *version})
               : std::nullopt;
  }
}

/// The paths in a package's list of files, as they are written there.
std::optional<Strings> listed_in(const Path& info) {
  if (is_file(info / "RECORD")) {
    Strings paths;
    for (auto& row : parse_record(read_file(info / "RECORD", limits::metadata_file))) {
      paths.push_back(std::move(row.path));
    }
    return paths;
  }
  if (is_file(info / "installed-files.txt")) {
    return words(read_file(info / "installed-files.txt", limits::metadata_file), "\r\n");
  }
  return std::nullopt;
}

void read_receipt(Installed& package) {
  const Path path = package.info / receipt_name;
  if (!stamp_of(path) && !stamp_of(package.info / manifest_name)) {
    return;
  }
  try {
    const Json json = read_json(path);
    package.receipt = Receipt::from_json(json.view());
    // Whatever METADATA has come to say, this is what was installed.
    package.metadata.name = package.receipt->build.name;
    package.metadata.version = package.receipt->build.version;
  } catch (const Error& error) {
    package.receipt_problem = error.what();
  }
}

}  // namespace

CandidatePtr as_candidate(const Installed& package) {
  auto candidate = std::make_shared<Candidate>(
      Candidate{.origin = Origin::installed, .dependencies_known = true});
  if (const auto& receipt = package.receipt) {
    candidate->build = receipt->build;
    candidate->knowledge = Knowledge::read;
    candidate->file = {.filename = receipt->filename, .sha256 = receipt->sha256};
    candidate->installed_trust = receipt->trust;
  } else {
    candidate->build = {.name = package.metadata.name,
                        .version = package.metadata.version,
                        .tag = {{"py2", "py3"}, {"none"}, {"any"}},
                        .requires_dist = package.metadata.requires_dist};
  }
  if (package.receipt ? was_found_damaged(*package.receipt) : !package.receipt_problem.empty()) {
    candidate->ruled_out = "it is damaged";
  }
  return candidate;
}

std::optional<Strings> Installed::files() const {
  auto paths = listed_in(info);
  const Path base = is_file(info / "RECORD") ? info.parent_path() : info;
  for (std::size_t i = 0; paths && i < paths->size(); ++i) {
    (*paths)[i] = normal_path(base / (*paths)[i]).string();
  }
  return paths;
}

Build Installed::as_supplier() const {
  if (receipt) {
    return receipt->build;
  }
  Build build{.name = metadata.name, .version = metadata.version};
  for (const std::string& path : listed_in(info).value_or(Strings())) {
    if (is_library_filename(path)) {
      build.provides.insert(Path(path).filename().string());
    }
  }
  return build;
}

Strings Installed::paths_in_site() const {
  Strings paths;
  for (const Path path : files().value_or(Strings())) {
    if (is_within(path, info.parent_path())) {
      paths.push_back(path.lexically_relative(info.parent_path()).string());
    }
  }
  return paths;
}

ExpectedFiles Installed::expected_files(const Layout& layout) const {
  ExpectedFiles expected;
  const Scheme root =
      info.parent_path() == layout.folder(Scheme::purelib) ? Scheme::purelib : Scheme::platlib;
  const Path path = info / manifest_name;
  const std::string text = is_file(path) ? read_file(path, limits::manifest) : "";
  if (Digest::of(text) == receipt.value().manifest_sha256) {
    for (ManifestFile& file : Manifest::parse(text, path.string()).files) {
      std::string target = is_runtime()
                               ? (layout.runtime_folder(metadata.name) / file.path).string()
                               : layout.target_of(file.path, metadata.name, root);
      if (!is_installers_own(target, info)) {
        expected[std::move(target)] = std::move(file);
      }
    }
  }
  for (const ManifestFile& file : receipt->generated) {
    // Only scripts, records and the runtime's hook are ever made, so a receipt cannot vouch for a
    // changed module.
    const Path target = layout.root() / file.path;
    if (is_within(target, layout.folder(Scheme::scripts)) ||
        is_installers_own(target.string(), info) ||
        is_hook_file(target.filename().string(), metadata.name) ||
        (is_runtime() && target.parent_path() == info)) {
      expected[target.string()] = file;
    }
  }
  expected[path.string()].sha256 = receipt->manifest_sha256;
  return expected;
}

void Installed::save_receipt() const {
  write_file(info / receipt_name, receipt.value().to_json().pretty());
}

Environment::Environment(Python python) : m_python(std::move(python)), m_layout(m_python) {
  for (const auto& folder : m_layout.package_folders()) {
    for (const auto& info : list_folder(folder)) {
      auto metadata = info.extension() == ".dist-info" || info.extension() == ".egg-info"
                          ? read_metadata(info)
                          : std::nullopt;
      if (metadata) {
        read_receipt(m_installed.emplace_back(Installed{std::move(*metadata), info}));
      }
    }
  }
  std::ranges::sort(m_installed, {}, [](const Installed& package) {
    return std::tie(package.metadata.name, package.metadata.version);
  });
}

std::vector<const Installed*> Environment::family_members(const std::string& name) const {
  std::vector<const Installed*> members;
  const Strings names = family_names(name);
  for (const Installed& package : m_installed) {
    if (std::ranges::count(names, package.metadata.name) > 0) {
      members.push_back(&package);
    }
  }
  return members;
}

std::string Environment::spelling_hint_for(const std::string& name) const {
  Strings names;
  for (const Installed& package : m_installed) {
    if (are_siblings(package.metadata.name, name)) {
      return fmt::format("its sibling {} is", package.metadata.name);
    }
    names.push_back(package.metadata.name);
  }
  return spelling_hint(name, names);
}

Supplies Environment::supplies() const {
  Supplies supplies;
  for (const Installed& package : m_installed) {
    supplies.add(package.as_supplier());
    if (!package.receipt) {
      continue;
    }
    for (const auto& [name, path] : package.receipt->borrowed) {
      if (is_file(path)) {
        supplies.borrowed[package.metadata.name].insert(name);
      }
    }
  }
  return supplies;
}

Destination Environment::destination(std::vector<Host> hosts) const {
  Destination destination{std::move(hosts), m_python.markers, m_python, {}, supplies()};
  for (const Installed& package : m_installed) {
    add_installed(destination, as_candidate(package));
  }
  return destination;
}

}  // namespace tfget
