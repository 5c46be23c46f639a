#include "client/prefix/prefix.hpp"

#include <algorithm>

#include "client/prefix/bindings.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline prefix {
namespace {

/// One whose receipt is damaged can still be removed, and its folder's name says what it is.
PrefixPackage read_package(const Path& info) {
  PrefixPackage package{{.info = info}};
  package.metadata = {std::string(cut(package.key(), "@").first), Version::parse("0")};
  try {
    const Json placement = read_json(info / placement_name, limits::manifest);
    package.placement = PrefixPlacement::from_json(placement.view());
    package.read_receipt();
  } catch (const Error& error) {
    package.receipt_problem = error.what();
  }
  return package;
}

}  // namespace

ExpectedFiles describe_files(const Path& root, const PlacedFiles& files, const Manifest& manifest) {
  ExpectedFiles described;
  for (const auto& [path, file] : files) {
    const auto listed =
        std::ranges::lower_bound(manifest.files, file.from, {}, &ManifestFile::path);
    if (file.from.empty()) {
      described[(root / path).string()] = {
          .size = file.content.size(), .sha256 = Digest::of(file.content), .link = file.link};
    } else if (listed != manifest.files.end() && listed->path == file.from) {
      described[(root / path).string()] = *listed;
    }
  }
  return described;
}

std::string library_folder(const PrefixPackage& library) {
  const std::string& entry = library.placement.entry;
  return entry.substr(0, entry.rfind('/') + 1);
}

Prefix::Prefix(Path root) : m_root(std::move(root)) {
  for (const Path& info : list_folder(m_root / records_folder)) {
    if (!list_folder(info).empty()) {
      m_packages.push_back(read_package(info));
    }
  }
  std::ranges::sort(m_packages, {}, [](const PrefixPackage& package) {
    return std::pair(!package.is_library(), package.key());
  });
}

const PrefixPackage* Prefix::find(const std::string& key) const {
  return find_by(m_packages, key, &PrefixPackage::key);
}

bool Prefix::has_placed(const std::string& path) const {
  return std::ranges::any_of(m_packages, [&](const PrefixPackage& package) {
    return package.placement.files.contains(path);
  });
}

const PrefixPackage* Prefix::library_for(const std::string& project) const {
  return find(short_name_of(project));
}

std::vector<const PrefixPackage*> Prefix::with_runtimes(const PrefixPackage& library) const {
  std::vector<const PrefixPackage*> all{&library};
  for (const std::string& key : library.placement.runtimes) {
    all.push_back(find(key));
  }
  std::erase(all, nullptr);
  return all;
}

ExpectedFiles Prefix::expected_files(const PrefixPackage& package) const {
  ExpectedFiles files =
      describe_files(m_root, package.placement.files, package.manifest().value_or(Manifest()));
  if (const Path path = package.info / manifest_name; package.receipt) {
    files[path] = {.size = is_file(path) ? size_of(path) : 0,
                   .sha256 = package.receipt->manifest_sha256};
  }
  return files;
}

void Prefix::add_provides(const std::string& folder, const PrefixPackage* leaving,
                          Provides& provides) const {
  for (const PrefixPackage& library : m_packages) {
    if (!library.is_library() || &library == leaving || library_folder(library) != folder) {
      continue;
    }
    for (const PrefixPackage* package : with_runtimes(library)) {
      if (package->receipt) {
        provides.add(package->receipt->build);
        for (const auto& [name, path] : package->receipt->borrowed) {
          provides.borrowed[package->metadata.name].insert(name);
        }
      }
    }
  }
  for (const Path& path : list_folder(m_root / folder)) {
    const std::string name = path.filename().string();
    if (is_library_filename(name) && is_file(path) && !has_placed(folder + name)) {
      provides.libraries.insert(lower(name).ends_with(".dll") ? lower(name) : name);
    }
  }
}

Provides Prefix::provides(const std::string& folder, const PrefixPackage* leaving) const {
  Provides all;
  add_provides(folder, leaving, all);
  return all;
}

Provides Prefix::provides() const {
  Provides all;
  for (const PrefixPackage& package : m_packages) {
    if (package.is_library()) {
      add_provides(library_folder(package), nullptr, all);
    }
  }
  return all;
}

}  // namespace tfget::inline prefix
