#include "client/prefix/arrange.hpp"

#include <algorithm>

#include "registry/inspect/binary/binary.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline prefix {
namespace {

constexpr int most_links_followed = 16;

/// Empty, or ending in a slash.
std::string folder_of(std::string_view path) {
  return std::string(path.substr(0, path.size() - base_name(path).size()));
}

/// Where the first segment that is one of `names` starts, among the folders of `path`.
std::size_t find_folder(const std::string& path, const Strings& names) {
  std::size_t first = std::string::npos;
  for (const auto& name : names) {
    first = std::min(first, ("/" + lower(path)).find("/" + name + "/"));
  }
  return first;
}

bool is_licence(std::string_view path) {
  return matches_any({"licen*", "copying*", "*notice*", "eula*"}, lower(base_name(path)));
}

/// The folder that holds all of the files.
std::string top_of(const Manifest& manifest) {
  std::optional<std::string> top;
  for (const ManifestFile& file : manifest.files) {
    top = top.value_or(folder_of(file.path));
    while (!file.path.starts_with(*top)) {
      top = folder_of(std::string_view(*top).substr(0, top->size() - 1));
    }
  }
  return top.value_or("");
}

/// Maps the paths of one archive to those of an ordinary prefix.
class PrefixMap {
 public:
  PrefixMap(std::string name, const Manifest& manifest, const SharedObject& main,
            const LibraryPlace& place)
      : m_name(std::move(name)),
        m_top(top_of(manifest)),
        m_libraries(folder_of(main.path)),
        m_root(m_libraries.substr(0, find_folder(m_libraries, {"lib", "lib64", "bin"}))),
        m_shared_folder(place.folder) {}

  std::string target_of(const std::string& path) const {
    const std::string file(base_name(path));
    std::string inner = path.substr((path.starts_with(m_root) ? m_root : m_top).size());
    if (folder_of(path) == m_libraries && is_library_filename(file)) {
      return m_shared_folder + file;
    }
    if (const auto at = find_folder(inner, {"include"});
        at != std::string::npos && !is_kept(inner)) {
      return "include" + inner.substr(inner.find('/', at));
    }
    if (matches_any({"*.lib", "*.a"}, lower(file))) {
      return "lib/" + file;
    }
    // What lies under a folder of libraries is found from there, as plug-ins are.
    if (path.starts_with(m_libraries) && (m_libraries != m_root || is_library_filename(file))) {
      return (inner.starts_with("lib") ? "lib/" : m_shared_folder) +
             path.substr(m_libraries.size());
    }
    if (is_kept(inner)) {
      return inner;
    }
    if (matches_any({"*.h", "*.hh", "*.hpp", "*.hxx", "*.inc"}, lower(file))) {
      return "include/" + inner;
    }
    return fmt::format("share/{}/{}", m_name, inner);
  }

 private:
  static bool is_kept(std::string_view inner) {
    return matches_any({"bin/*", "lib/*", "libexec/*", "share/*"}, inner);
  }

  std::string m_name;
  std::string m_top;
  std::string m_libraries;
  /// The folder that the archive's maker had as a prefix.
  std::string m_root;
  std::string m_shared_folder;
};

/// The file or folder of the archive that a link leads to in the end.
std::string end_of(const ManifestFile& link, const Manifest& manifest) {
  const ManifestFile* file = &link;
  std::string path;
  for (int step = 0; file != nullptr && !file->link.empty() && step < most_links_followed; ++step) {
    path = Path(folder_of(file->path) + file->link + "/").lexically_normal().string();
    path.pop_back();
    const auto next = std::ranges::lower_bound(manifest.files, path, {}, &ManifestFile::path);
    file = next != manifest.files.end() && next->path == path ? &*next : nullptr;
  }
  return path;
}

/// Links are made anew, since what they lead to may have moved. One that leads nowhere is left out.
void add_links(const Manifest& manifest, const PrefixMap& map, PlacedFiles& files) {
  PlacedFiles links;
  for (const ManifestFile& file : manifest.files) {
    if (file.link.empty()) {
      continue;
    }
    const std::string end = end_of(file, manifest);
    std::string path = map.target_of(file.path);
    std::string target = map.target_of(end);
    if (const auto under = files.lower_bound(target + "/");
        files.contains(target) ||
        (under != files.end() && under->first.starts_with(target + "/"))) {
      links[path].link = Path(target).lexically_relative(folder_of(path)).string();
    }
  }
  files.merge(links);
}

void add_usual_names(const std::vector<SharedObject>& libraries, const LibraryPlace& place,
                     PlacedFiles& files) {
  for (const SharedObject& library : libraries) {
    const std::string name = library.name();
    for (const std::string& alias : {name, std::string(cut(name, ".so").first) + ".so"}) {
      files.try_emplace(place.folder + alias,
                        PlacedFile{.link = std::string(base_name(library.path))});
    }
  }
}

/// .NET's tools copy files and not links, so each library has one name: the one it is asked by.
PlacedFiles arrange_for_binding(const std::string& name, const Manifest& manifest,
                                const std::vector<SharedObject>& libraries,
                                const LibraryPlace& place) {
  PlacedFiles files;
  for (const SharedObject& library : libraries) {
    const bool is_main = &library == &libraries.front();
    files.try_emplace(place.folder + (is_main ? place.file : library.name()),
                      PlacedFile{library.path});
  }
  for (const ManifestFile& file : manifest.files) {
    if (file.link.empty() && is_licence(file.path) &&
        find_folder(file.path, {"include"}) == std::string::npos) {
      files.try_emplace(fmt::format("licences/{}/{}", name, base_name(file.path)),
                        PlacedFile{file.path});
    }
  }
  return files;
}

}  // namespace

std::string SharedObject::name() const {
  return soname.empty() ? std::string(base_name(path)) : soname;
}

std::optional<SharedObject> read_shared_object(const Path& file, std::string path) {
  std::optional<Binary> binary;
  try {
    binary = read_binary(File::open(file));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) {
      throw;
    }
  }
  if (!binary || !binary->is_library) {
    return std::nullopt;
  }
  const auto is_own_folder = [](const std::string& entry) {
    return Path(replace_all(entry, "${ORIGIN}", "$ORIGIN") + "/").lexically_normal() == "$ORIGIN/";
  };
  // Windows goes by a file's name, and a soname becomes one.
  const bool is_usable = binary->format == BinaryFormat::elf && contains(binary->soname, ".so") &&
                         is_made_of(binary->soname, "._+-");
  return SharedObject{std::move(path), is_usable ? binary->soname : "", binary->needed,
                      std::ranges::any_of(binary->run_path, is_own_folder)};
}

std::vector<SharedObject> libraries_of(const Build& build, const Unpacked& artifact) {
  const auto& files = artifact.manifest.files;
  // A bare library's name in its manifest may have been tidied since it was inspected.
  const std::string main =
      files.size() == 1 ? files.front().path : build.exports.value_or(Exports()).file;
  std::vector<SharedObject> libraries;
  for (const ManifestFile& file : files) {
    const bool counts = file.link.empty() && folder_of(file.path) == folder_of(main) &&
                        (file.path == main || is_library_filename(base_name(file.path)));
    if (auto library =
            counts ? read_shared_object(artifact.folder / file.path, file.path) : std::nullopt) {
      libraries.push_back(std::move(*library));
    }
  }
  if (libraries.empty()) {
    fail(ErrorKind::usage, "{} holds no shared library", build.title());
  }
  // The largest is not always the one that the project is named for.
  std::ranges::stable_sort(
      libraries, {}, [&, wanted = short_name_of(build.name)](const SharedObject& library) {
        return std::pair(LibraryName::parse(library.name()).stem != wanted, library.path != main);
      });
  return libraries;
}

std::vector<Path> library_files(const Build& build, const Unpacked& artifact) {
  return mapped(libraries_of(build, artifact),
                [&](const SharedObject& library) { return artifact.folder / library.path; });
}

PlacedFiles arrange_library(const std::string& name, const Manifest& manifest,
                            const std::vector<SharedObject>& libraries, const LibraryPlace& place) {
  Manifest wanted = manifest;
  // macOS adds a file of attributes for each real one.
  std::erase_if(wanted.files,
                [](const ManifestFile& file) { return base_name(file.path).starts_with("._"); });
  if (includes(manifest.files, "info/index.json", &ManifestFile::path)) {
    // What conda keeps for itself, such as the recipe.
    std::erase_if(wanted.files, [](const ManifestFile& file) {
      return file.path.starts_with("info/") && !file.path.starts_with("info/licenses/");
    });
  }
  if (!place.layout.empty()) {
    return arrange_for_binding(name, wanted, libraries, place);
  }
  const PrefixMap map(name, wanted, libraries.front(), place);
  PlacedFiles files{
      {place.folder + std::string(base_name(libraries.front().path)), {libraries.front().path}}};
  for (const ManifestFile& file : wanted.files) {
    if (file.link.empty() && file.path != libraries.front().path &&
        !files.try_emplace(map.target_of(file.path), PlacedFile{file.path}).second) {
      // Such as the import library of a debug build, beside the release's.
      files[fmt::format("share/{}/{}", name, file.path)] = {file.path};
    }
  }
  if (!place.is_windows()) {
    add_links(wanted, map, files);
    add_usual_names(libraries, place, files);
  }
  return files;
}

std::vector<SharedObject> support_libraries(const Unpacked& artifact) {
  std::vector<SharedObject> libraries;
  for (const ManifestFile& file : artifact.manifest.files) {
    const bool counts = file.link.empty() &&
                        includes(Strings{"", "lib/", "lib64/", "bin/"}, folder_of(file.path)) &&
                        is_library_filename(base_name(file.path));
    if (auto library =
            counts ? read_shared_object(artifact.folder / file.path, file.path) : std::nullopt) {
      libraries.push_back(std::move(*library));
    }
  }
  return libraries;
}

PlacedFiles arrange_support(const Build& build, Manifest manifest,
                            const std::vector<SharedObject>& libraries, const LibraryPlace& place) {
  std::erase_if(manifest.files, [](const ManifestFile& file) { return !is_licence(file.path); });
  PlacedFiles files = arrange_runtime(build, manifest, place);
  for (const SharedObject& library : libraries) {
    files.try_emplace(place.folder + library.name(), PlacedFile{library.path});
  }
  return files;
}

PlacedFiles arrange_runtime(const Build& build, const Manifest& manifest,
                            const LibraryPlace& place) {
  PlacedFiles files;
  for (const ManifestFile& file : manifest.files) {
    const std::string_view name = base_name(file.path);
    std::string target;
    if (is_library_filename(name)) {
      target = place.folder + std::string(name);
    } else if (path_matches_any({"nvvm/libdevice/*.bc", "bin/ptxas", "bin/ptxas.exe"}, file.path)) {
      target = fmt::format("{}{}/{}/{}", place.folder, compiler_folder,
                           name.ends_with(".bc") ? "nvvm/libdevice" : "bin", name);
    } else if (is_licence(name) || file.path.starts_with("licences/")) {
      target =
          fmt::format("{}/{}/{}", place.layout.empty() ? "share" : "licences", build.name, name);
    }
    if (!target.empty() && file.link.empty()) {
      files.try_emplace(target, PlacedFile{file.path});
    }
  }
  return files;
}

}  // namespace tfget::inline prefix
