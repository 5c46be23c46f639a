#include "client/host/libraries.hpp"

#include <algorithm>

#include "client/host/platform.hpp"
#include "client/host/probe.hpp"
#include "registry/inspect/binary/binary.hpp"
#include "registry/inspect/library_facts.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline host {
namespace {

std::optional<NumericVersion> newest_glibcxx(const Path& path) {
  std::optional<NumericVersion> newest;
  for (std::string_view name : try_read_binary(path).value_or(Binary{}).version_definitions) {
    if (consume(name, "GLIBCXX_")) {
      newest = std::max(newest, NumericVersion::try_parse(name));
    }
  }
  return newest;
}

std::string version_of(const Path& path) {
  std::string version = version_of_file(path);
  const std::string stem = LibraryName::parse(path.filename().string()).stem;
  if (version.empty() &&
      (stem == "cudnn" || stem == "cudart" || stem == "nccl" || stem == "nvinfer")) {
    const ProbeResult result = run_probe({"version", path.string()});
    version = result.answer ? result.answer->view().str_or() : "";
  }
  return version;
}

/// Whether programs ask for a library by this name, rather than it being a link for the linker or
/// the file that a soname points to.
bool is_soname(const std::string& name, const Path& path) {
  const auto binary = try_read_binary(path);
  if (binary && binary->format == BinaryFormat::pe) {
    return true;
  }
  const bool numbered = !LibraryName::parse(name).suffix.empty();
  if (!binary || binary->soname.empty()) {
    return numbered || !binary || !is_link(path);
  }
  // Another name counts where someone has linked or copied the library to it on purpose.
  const bool alias =
      is_link(path) || real_path(path.parent_path() / binary->soname) != real_path(path);
  return binary->soname == name || (numbered && alias && !name.starts_with(binary->soname + "."));
}

void find_off_path(Host& host, const std::vector<Path>& folders) {
  std::set<Path> seen;
  for (const auto& folder : folders) {
    for (const auto& path : list_readable(folder)) {
      const std::string name = path.filename().string();
      if (is_library_filename(name) && LibraryName::parse(name).is_gpu() &&
          !host.libraries.contains(on_windows ? lower(name) : name) && is_file(path) &&
          is_soname(name, path) && seen.insert(real_path(path)).second) {
        host.off_path.push_back({name, version_of_file(path), path.string()});
      }
    }
  }
}

/// A Host that has only its libraries.
Host survey(const LoadableLibraries& found) {
  Host host{.os = own_os(), .arch = own_arch()};
  host.system_libraries.emplace();
  std::vector<std::pair<std::string*, Path>> versions;
  for (const auto& [name, path] : found) {
    if (LibraryName::parse(name).group == LibraryGroup::other) {
      // Of libz.so, libz.so.1 and libz.so.1.2.13, programs ask only for the second.
      const auto shorter = found.find(name.substr(0, name.rfind('.')));
      const auto longer = found.upper_bound(name);
      const bool repeats = name.ends_with(".so")
                               ? longer != found.end() && longer->first.starts_with(name + ".")
                               : shorter != found.end();
      if (!repeats || is_soname(name, path)) {
        host.system_libraries->insert(name);
      }
    } else if (name == driver_library(host.os) || is_soname(name, path)) {
      versions.emplace_back(&host.libraries[name], path);
      host.library_paths[name] = path.string();
    }
  }
  parallel_for(versions.size(), [&](std::size_t index) {
    *versions[index].first = version_of(versions[index].second);
  });
  if (const auto runtime = found.find("libstdc++.so.6"); runtime != found.end()) {
    host.glibcxx = newest_glibcxx(runtime->second);
  }
  return host;
}

/// The links in `folders` that lead to a library elsewhere, or would if it were there.
std::vector<Path> outward_links(const std::vector<Path>& folders) {
  std::vector<Path> links;
  for (const Path& folder : folders) {
    std::ranges::copy_if(list_readable(folder), std::back_inserter(links), [](const Path& path) {
      return is_library_filename(path.filename().string()) &&
             Path(link_target(path)).has_parent_path();
    });
  }
  return links;
}

/// A folder's time shows a file that is added or removed, but not one that is copied over, nor what
/// becomes of a link's target.
void add_sources_of(const Host& host, const LoadableLibraries& found, std::vector<Path>& inputs) {
  extend(inputs, outward_links(inputs));
  for (const auto& [name, path] : found) {
    const bool was_read = host.libraries.contains(name) || name.starts_with("libstdc++");
    inputs.push_back(was_read ? path : path.parent_path());
  }
  for (const OffPathLibrary& library : host.off_path) {
    inputs.emplace_back(library.path);
  }
}

Host remembered_survey(const ProbeCache& probe_cache, const std::vector<Path>& run_path) {
  const std::vector<Path> searched = loader_inputs(run_path);
  const std::vector<Path> usual = usual_cuda_folders();
  std::vector<Path> inputs = searched;
  extend(inputs, usual);
  std::string question = "libraries";
  for (const Path& input : inputs) {
    question += "\n" + input.string();
  }
  if (const auto answer = probe_cache.recall(question)) {
    return Host::from_json(answer->view());
  }
  const LoadableLibraries found = loadable_libraries(searched);
  Host host = survey(found);
  find_off_path(host, usual);
  add_sources_of(host, found, inputs);
  probe_cache.keep(question, host.to_json(), inputs);
  return host;
}

}  // namespace

void detect_libraries(Host& host, const ProbeCache& probe_cache,
                      const std::vector<Path>& run_path) {
  Host found = remembered_survey(probe_cache, run_path);
  host.libraries = std::move(found.libraries);
  host.library_paths = std::move(found.library_paths);
  host.off_path = std::move(found.off_path);
  host.system_libraries = std::move(found.system_libraries);
  host.glibcxx = found.glibcxx;
}

std::vector<Path> inherited_run_path(const Python& python) {
  const Path program = python.interpreter.path;
  const auto binary = try_read_binary(program);
  std::vector<Path> folders;
  if (!binary) {
    return folders;
  }
  const std::string origin = real_path(program).parent_path().string();
  if (binary->format == BinaryFormat::pe) {
    // An environment's python.exe is a copy of the real one or starts it, and conda's adds a
    // folder.
    const Path home = python.paths.at("stdlib").parent_path();
    folders = {origin, home, home / "Library/bin"};
  }
  for (const auto& entry : binary->run_path) {
    folders.push_back(
        normal_path(replace_all(replace_all(entry, "${ORIGIN}", origin), "$ORIGIN", origin)));
  }
  const auto matters = [](const Path& path) {
    const LibraryName name = LibraryName::parse(path.filename().string());
    return name.group != LibraryGroup::other || name.stem == "stdc++";
  };
  std::erase_if(folders, [&](const Path& folder) {
    return std::ranges::none_of(list_readable(folder), matters);
  });
  return folders;
}

std::optional<NumericVersion> glibc_needed_by(const Python& python) {
  const Path& stdlib = python.paths.at("stdlib");
  std::vector<Path> files = list_readable(stdlib / "lib-dynload");
  files.emplace_back(python.interpreter.path);
  std::optional<NumericVersion> newest;
  for (std::size_t next = 0; next < files.size(); ++next) {
    const Binary binary = try_read_binary(files[next]).value_or(Binary());
    for (const std::string& library : binary.needed) {
      if (const Path path = stdlib.parent_path() / library;
          library.starts_with("libpython") && !includes(files, path)) {
        files.push_back(path);
      }
    }
    for (const auto& [library, versions] : binary.version_needs) {
      for (const std::string& version : versions) {
        newest = std::max(newest, glibc_of_symbol_version(version));
      }
    }
  }
  return newest;
}

}  // namespace tfget::inline host
