#include "client/env/environment.hpp"

#include <algorithm>

#include "client/env/external.hpp"
#include "client/env/modules.hpp"
#include "client/env/overlap.hpp"
#include "client/env/restart.hpp"
#include "client/env/set_apart.hpp"
#include "client/plan/rivals.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/archive/record.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/spelling.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline env {
namespace {

/// An egg's requires.txt, whose sections are [EXTRA], [:MARKER] or [EXTRA:MARKER].
Strings egg_requirements(const Path& path) {
  Strings requirements;
  std::string condition;
  for (const std::string& line : is_file(path) ? words(read_text(path), "\r\n") : Strings()) {
    if (!line.starts_with('[')) {
      requirements.push_back(line + condition);
      continue;
    }
    const auto [extra, marker] = cut(std::string_view(line).substr(1, line.rfind(']') - 1), ":");
    Strings clauses{extra.empty() ? "" : fmt::format("extra == '{}'", extra),
                    marker.empty() ? "" : fmt::format("({})", marker)};
    std::erase(clauses, "");
    condition = clauses.empty() ? "" : " ; " + join(clauses, " and ");
  }
  return requirements;
}

/// A package whose metadata is damaged is still there, and its folder's name says what it is.
std::optional<Metadata> read_metadata(const Path& info) {
  try {
    Metadata metadata = Metadata::parse(read_file(
        is_file(info) ? info : info / (info.extension() == ".dist-info" ? "METADATA" : "PKG-INFO"),
        limits::metadata_file));
    if (metadata.requires_dist.empty() && info.extension() != ".dist-info") {
      metadata.requires_dist = egg_requirements(info / "requires.txt");
    }
    return metadata;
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

std::optional<Digest> digest_in(const RecordRow& row) {
  std::string_view hash = row.hash;
  const auto bytes = consume(hash, "sha256=") ? from_base64(hash) : std::nullopt;
  // Some build tools write it in hex.
  return hash.size() == 64 || !bytes ? Digest::try_parse(hash) : Digest::try_parse(to_hex(*bytes));
}

/// Images and distributions strip another tool's package of tests, data and scripts, and it works.
bool is_missed(const Installed& package, const std::string& path, const Layout& layout) {
  const std::string_view inside = inside_site(path, layout);
  return (package.receipt && !package.is_from_conda()) ||
         (!inside.empty() && module_file(base_name(inside)) &&
          std::ranges::none_of(split(inside, '/'), [&](const std::string& part) {
            return is_stray(part, package.metadata.name);
          }));
}

}  // namespace

CandidatePtr as_candidate(const Installed& package) {
  Candidate candidate{
      .origin = Origin::installed, .dependencies_known = true, .installed_info = package.info};
  if (const auto& receipt = package.receipt) {
    candidate.build = receipt->build;
    candidate.knowledge = Knowledge::read;
    candidate.file = {.filename = receipt->filename, .sha256 = receipt->sha256};
    candidate.installed_trust = receipt->trust;
    candidate.installed_extras = receipt->extras;
  } else {
    candidate.build = {.name = package.metadata.name,
                       .version = package.metadata.version,
                       .tag = {{"py2", "py3"}, {"none"}, {"any"}},
                       .requires_dist = package.metadata.requires_dist};
  }
  if (package.receipt ? was_found_damaged(*package.receipt) : !package.receipt_problem.empty()) {
    candidate.defect = "it is damaged";
  }
  if (!package.missing_file.empty()) {
    candidate.defect = fmt::format("its file {} is missing", package.missing_file);
  }
  return shared(std::move(candidate));
}

bool is_condas(const Candidate& installed) {
  const Path& info = installed.installed_info;
  return !info.empty() && is_file(info / "INSTALLER") &&
         trim(read_text(info / "INSTALLER")) == "conda";
}

bool is_irreplaceable(const Candidate& installed) {
  const Path& info = installed.installed_info;
  return is_condas(installed) || (!info.empty() && is_file(info / "direct_url.json"));
}

Path Installed::list_file() const {
  return info / (info.extension() == ".dist-info" ? "RECORD" : "installed-files.txt");
}

std::optional<std::vector<ListedFile>> Installed::listed() const {
  if (!stamp_of(list_file(), Links::followed)) {
    return std::nullopt;
  }
  const std::string text = read_file(list_file(), limits::metadata_file);
  if (info.extension() != ".dist-info") {
    return mapped(words(text, "\r\n"),
                  [&](const std::string& path) { return ListedFile{normal_path(info / path)}; });
  }
  const Path site = info.parent_path();
  return mapped(parse_record(text), [&](const RecordRow& row) {
    return ListedFile{normal_path(site / row.path), digest_in(row)};
  });
}

Strings Installed::files() const {
  return mapped(listed().value_or(std::vector<ListedFile>()), &ListedFile::path);
}

Build Installed::as_supplier() const {
  if (receipt) {
    return receipt->build;
  }
  Build build{
      .name = metadata.name, .version = metadata.version, .requires_dist = metadata.requires_dist};
  for (const std::string& path : files()) {
    if (is_library_filename(path)) {
      build.provides.insert(Path(path).filename().string());
    }
  }
  return build;
}

Strings Installed::paths_in_site() const {
  Strings paths;
  for (const Path path : files()) {
    if (is_within(path, info.parent_path())) {
      paths.push_back(path.lexically_relative(info.parent_path()).string());
    }
  }
  return paths;
}

std::optional<ProjectSource> Installed::source() const {
  return !is_file(info / "direct_url.json") ? std::nullopt : unless_error([&] {
    const Json json = read_json(info / "direct_url.json");
    return ProjectSource::from_json(json.view());
  });
}

ExpectedFiles Installed::expected_files(const Layout& layout) const {
  ExpectedFiles expected;
  if (is_from_conda()) {
    return expected;
  }
  const Scheme root =
      info.parent_path() == layout.folder(Scheme::purelib) ? Scheme::purelib : Scheme::platlib;
  for (ManifestFile& file : manifest().value_or(Manifest()).files) {
    std::string target = is_runtime() ? (layout.runtime_folder(metadata.name) / file.path).string()
                                      : layout.target_of(file.path, metadata.name, root);
    if (receipt.value().preload.is_apart) {
      target = target_apart(std::move(target), metadata.name, layout);
    }
    if (!is_installers_own(target, info)) {
      expected[std::move(target)] = std::move(file);
    }
  }
  for (const ManifestFile& file : receipt.value().generated) {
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
  expected[info / manifest_name].sha256 = receipt->manifest_sha256;
  return expected;
}

std::optional<Manifest> Installed::manifest() const {
  const Path path = info / manifest_name;
  const std::string text = is_file(path) ? read_file(path, limits::manifest) : "";
  return receipt && receipt->manifest_sha256 == Digest::of(text)
             ? std::optional(Manifest::parse(text, path.string()))
             : std::nullopt;
}

void Installed::read_receipt() {
  try {
    receipt = Receipt::read(info / receipt_name);
    // Whatever its other records have come to say, this is what was installed.
    metadata.name = receipt->build.name;
    metadata.version = receipt->build.version;
    if (is_from_conda()) {
      metadata.requires_dist = receipt->build.requires_dist;
    }
  } catch (const Error& error) {
    receipt_problem = error.what();
  }
}

void Installed::save_receipt() const {
  write_file(info / receipt_name, receipt.value().to_json().pretty());
}

std::vector<Installed> packages_in(const Path& folder) {
  std::vector<Installed> packages;
  for (const auto& info : list_folder(folder)) {
    auto metadata = info.extension() == ".dist-info" || info.extension() == ".egg-info" ||
                            info.filename() == "EGG-INFO"
                        ? read_metadata(info)
                        : std::nullopt;
    if (metadata) {
      Installed& package = packages.emplace_back(Installed{std::move(*metadata), info});
      if (stamp_of(info / receipt_name) || stamp_of(info / manifest_name)) {
        package.read_receipt();
      }
    }
  }
  return packages;
}

Environment::Environment(Python python, const CheckHistory& history)
    : m_python(std::move(python)), m_layout(m_python) {
  for (const auto& folder : m_layout.package_folders()) {
    for (Installed& package : packages_in(folder)) {
      history.apply(m_installed.emplace_back(std::move(package)));
    }
  }
  std::ranges::sort(m_installed, {}, [](const Installed& package) {
    return std::tie(package.metadata.name, package.metadata.version);
  });
}

void Environment::look_for_files() {
  std::vector<std::int64_t> newest(m_installed.size());
  parallel_for(m_installed.size(), [&](std::size_t index) {
    Installed& package = m_installed[index];
    if (package.receipt && !package.is_from_conda() && !stamp_of(package.list_file())) {
      package.missing_file = package.list_file();
    }
    for (const std::string& path : package.files()) {
      if (path.ends_with(".pyc") || path.ends_with(receipt_name)) {
        continue;
      }
      std::error_code unreadable;
      if (const auto stamp = stamp_of(path, Links::followed, unreadable)) {
        newest[index] = std::max(newest[index], stamp->mtime_ns);
      } else if (package.missing_file.empty() && is_missed(package, path, m_layout)) {
        package.missing_file = path;
      }
    }
  });
  m_last_written = newest.empty() ? 0 : std::ranges::max(newest);
}

std::vector<const Installed*> Environment::packages() const {
  return addresses_in(m_installed);
}

const std::vector<Installed>& Environment::external() const {
  if (!m_external) {
    m_external = external_packages(*this);
  }
  return *m_external;
}

std::vector<const Installed*> Environment::with_base_packages() const {
  std::vector<const Installed*> all = packages();
  if (is_folder(interpreter_folder(m_layout.root()))) {
    extend(all, filtered(addresses_in(external()),
                         [&](const Installed* package) { return is_in_base(*package); }));
  }
  return all;
}

bool Environment::is_in_base(const Installed& package) const {
  return is_within(real_path(package.info), real_path(interpreter_folder(m_layout.root())));
}

std::vector<const Installed*> Environment::importable() const {
  std::vector<const Installed*> all = packages();
  extend(all, addresses_in(external()));
  return all;
}

std::vector<const Installed*> Environment::family_members(const std::string& name) const {
  std::vector<const Installed*> members;
  const Strings names = family_names(name);
  for (const Installed* package : with_base_packages()) {
    if (includes(names, package->metadata.name)) {
      members.push_back(package);
    }
  }
  return members;
}

std::string Environment::spelling_hint_for(const std::string& name) const {
  Strings names;
  for (const Installed& package : m_installed) {
    if (are_siblings(package.metadata.name, name)) {
      return fmt::format("{} is installed, which provides the same modules", package.metadata.name);
    }
    names.push_back(package.metadata.name);
  }
  return spelling_hint(name, names);
}

Provides Environment::provides() const {
  Provides provides;
  for (const Installed& package : m_installed) {
    provides.add(package.as_supplier());
    if (!package.receipt) {
      continue;
    }
    for (const auto& [name, path] : package.receipt->borrowed) {
      if (is_file(path)) {
        provides.borrowed[package.metadata.name].insert(name);
      }
    }
  }
  for (const Installed& package : external()) {
    provides.add(package.as_supplier());
  }
  return provides;
}

TargetEnv Environment::env(std::vector<Host> hosts) const {
  TargetEnv env{std::move(hosts), m_python.markers, m_python, {}, provides()};
  for (const Installed* package : importable()) {
    add_installed(env, as_candidate(*package));
  }
  return env;
}

}  // namespace tfget::inline env
