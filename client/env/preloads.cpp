#include "client/env/preloads.hpp"

#include <algorithm>

#include "client/env/wheel_files.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline env {
namespace {

std::vector<LibraryFile> libraries_in(const Installed& package) {
  std::vector<LibraryFile> files;
  for (const Path path : package.files()) {
    if (is_library_filename(path.filename().string())) {
      files.push_back({path, path});
    }
  }
  return files;
}

std::vector<LibraryFile> libraries_in(const Candidate& candidate, const Layout& layout) {
  std::vector<LibraryFile> files;
  for (const WheelFile& file :
       files_to_install(*candidate.unpacked, candidate.build, layout, {}).files) {
    if (!file.source.empty() && is_library_filename(file.target)) {
      files.push_back({file.target, file.source});
    }
  }
  return files;
}

/// From 3.8 on, Python on Windows does not look in PATH for the DLLs that a module links to. So
/// those that the host has there are loaded by the hook, as borrowed ones are.
std::map<std::string, std::string> dlls_on_path(const Plan& plan) {
  const Host& host = plan.env.hosts.front();
  std::map<std::string, std::string> found;
  for (const auto& [name, path] : host.library_paths) {
    if (host.os == "windows" && host.python >= NumericVersion(3, 8) &&
        !contains(lower(path), "/system32/")) {
      found.emplace(lower(name), path);
    }
  }
  return found;
}

}  // namespace

Preloads::Preloads(const Plan& plan, const Environment& environment)
    : m_layout(&environment.layout()), m_on_path(dlls_on_path(plan)) {
  std::set<std::string> replaced;
  bool any_needs = false;
  for (const Step& step : plan.steps) {
    if (const Candidate* candidate = step.candidate.get(); !step.is_kept()) {
      replaced.insert(family_key(candidate->build.name));
      any_needs = any_needs || !candidate->build.libraries.empty();
      m_holders.push_back({candidate->build, [candidate, layout = m_layout] {
                             return libraries_in(*candidate, *layout);
                           }});
    }
  }
  for (const Installed& package : environment.installed()) {
    if (any_needs && !replaced.contains(family_key(package.metadata.name))) {
      m_holders.push_back({package.as_supplier(), [&package] { return libraries_in(package); }});
    }
  }
}

Preload Preloads::of(const Step& step) const {
  Preload preload;
  if (is_carrier(step.candidate->build)) {
    return preload;
  }
  const auto as_stored = [&](const Path& path) {
    return (is_within(path, m_layout->root())
                ? path.lexically_relative(m_layout->folder(Scheme::purelib))
                : path)
        .string();
  };
  auto borrowed = step.borrowed;
  for (const LibraryNeed& need : step.candidate->build.libraries) {
    const auto is_holder = [&](const LibraryHolder& holder) {
      return includes(holder.build.provides, lower(need.name), lower);
    };
    if (const auto copy = m_on_path.find(lower(need.name));
        copy != m_on_path.end() && need.use == LibraryUse::linked &&
        std::ranges::none_of(m_holders, is_holder)) {
      borrowed.emplace(need.name, copy->second);
    }
  }
  for (const LibraryFile& file : libraries_for(step.candidate->build, m_holders, borrowed)) {
    preload.libraries.push_back(as_stored(file.path));
    if (cuda_of_library(file.path.filename().string()) &&
        is_folder(file.source.parent_path().parent_path() / "nvvm/libdevice")) {
      preload.toolkit = as_stored(file.path.parent_path().parent_path());
    }
  }
  return preload;
}

std::vector<Path> runtime_folders(const Environment& environment) {
  std::vector<Path> folders;
  const auto add_folder_of = [&](const Path& file) {
    if (const Path folder = normal_path(file).parent_path(); !includes(folders, folder)) {
      folders.push_back(folder);
    }
  };
  for (const Installed& package : environment.installed()) {
    for (const std::string& path :
         package.receipt ? package.receipt->preload.libraries : Strings()) {
      add_folder_of(environment.layout().folder(Scheme::purelib) / path);
    }
  }
  for (const Installed& package : environment.installed()) {
    if (is_runtime_package(package.metadata.name) || package.is_runtime()) {
      for (const LibraryFile& file : libraries_in(package)) {
        add_folder_of(file.path);
      }
    }
  }
  return folders;
}

}  // namespace tfget::inline env
