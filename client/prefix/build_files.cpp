#include "client/prefix/build_files.hpp"

#include <algorithm>
#include <span>

#include "embedded/package_config_cmake_in.hpp"
#include "embedded/package_config_version_cmake_in.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline prefix {
namespace {

/// These names end up in a shell and in CMake, which no one quoting would serve.
std::string plain(std::string_view name) {
  if (!is_made_of(name, "._+-")) {
    throw Error(ErrorKind::usage,
                fmt::format("the library name {} cannot be written in a pkg-config or CMake file",
                            quoted_input(name)),
                "pack it under a name of letters, digits and . _ + -");
  }
  return std::string(name);
}

std::string file_of(const SharedObject& library) {
  return plain(base_name(library.path));
}

std::string link_flag(const SharedObject& library, const LibraryPlace& place) {
  const std::string name = plain(library.name());
  const std::string stem =
      place.is_windows() ? name.substr(0, name.rfind('.')) : std::string(cut(name, ".so").first);
  if (stem.starts_with("lib") && is_library_filename(name)) {
    return "-l" + stem.substr(3);
  }
  return place.is_windows() ? "-l" + stem : "-l:" + name;
}

/// The linker's own options, each group as one word so that no tool reorders it.
Strings linker_options(const Build& build, const LinkedLibraries& linkage) {
  Strings options;
  if (!linkage.preloads.empty()) {
    std::string& group = options.emplace_back("--push-state,--no-as-needed");
    for (const std::string& name : linkage.preloads) {
      group += ",-l:" + plain(name);
    }
    group += ",--pop-state";
  }
  if (build.uses_cuda()) {
    options.emplace_back("--allow-shlib-undefined");  // A build machine seldom has the driver.
  }
  return options;
}

std::string version_of(const Build& build) {
  return fmt::format("{}.{}.{}", build.version.part(0), build.version.part(1),
                     build.version.part(2));
}

std::string pkg_config_file(const Build& build, const LinkedLibraries& linkage,
                            const LibraryPlace& place) {
  Strings flags{"-L${libdir}", place.is_windows() ? "-L${prefix}/bin" : "-Wl,-rpath,${libdir}"};
  for (const std::string& option :
       place.is_windows() ? Strings() : linker_options(build, linkage)) {
    flags.push_back("-Wl," + option);
  }
  for (const SharedObject& library : linkage.libraries) {
    flags.push_back(link_flag(library, place));
  }
  return fmt::format(
      "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n"
      "Name: {}\nDescription: {}, installed by tfget\nVersion: {}\nCflags: "
      "-I${{includedir}}\nLibs: {}\n",
      short_name_of(build.name), build.title(), version_of(build), join(flags, " "));
}

std::string in_prefix(const std::string& path) {
  return "\"${_tfget_prefix}/" + path + "\"";
}

std::string property(const std::string& target, std::string_view name, const std::string& value) {
  return fmt::format("  set_property(TARGET {} APPEND PROPERTY {} {})\n", target, name, value);
}

std::string imported_target(const std::string& target, const SharedObject& library,
                            const PlacedFiles& files, const LibraryPlace& place) {
  const std::string location = place.folder + file_of(library);
  std::string text = fmt::format("  add_library({} SHARED IMPORTED)\n", target) +
                     property(target, "IMPORTED_LOCATION", in_prefix(location));
  if (place.is_windows()) {
    // MinGW links a DLL itself.
    const std::string import = import_library_of(library, files);
    return text +
           property(target, "IMPORTED_IMPLIB", in_prefix(import.empty() ? location : import));
  }
  return text + (library.soname.empty() ? property(target, "IMPORTED_NO_SONAME", "TRUE")
                                        : property(target, "IMPORTED_SONAME", library.soname));
}

std::string cmake_targets(const Build& build, const LinkedLibraries& linkage,
                          const PlacedFiles& files, const LibraryPlace& place) {
  const std::string name = short_name_of(build.name);
  const std::string main = name + "::" + name;
  std::string text = imported_target(main, linkage.libraries.front(), files, place);
  for (const SharedObject& library : std::span(linkage.libraries).subspan(1)) {
    const std::string target = name + "::" + LibraryName::parse(plain(library.name())).stem;
    text += imported_target(target, library, files, place) +
            property(main, "INTERFACE_LINK_LIBRARIES", target);
  }
  // CMake refuses a folder that is not there.
  if (std::ranges::any_of(files,
                          [](const auto& file) { return file.first.starts_with("include/"); })) {
    text += property(main, "INTERFACE_INCLUDE_DIRECTORIES", in_prefix("include"));
  }
  if (place.is_windows()) {
    return text;
  }
  // CMake's own run path is taken off a program when it is installed.
  text += property(main, "INTERFACE_LINK_DIRECTORIES", in_prefix("lib")) +
          property(main, "INTERFACE_LINK_OPTIONS", "\"LINKER:-rpath,${_tfget_prefix}/lib\"");
  for (const std::string& option : linker_options(build, linkage)) {
    text += property(main, "INTERFACE_LINK_OPTIONS", "\"LINKER:" + option + "\"");
  }
  return text;
}

std::string cmake_version_file(const Build& build) {
  const std::string arch = Platform::parse(build.tag.platforms.front()).arch;
  std::string text =
      replace_all(embedded::package_config_version_cmake_in, "{{version}}", version_of(build));
  text = replace_all(text, "{{major}}", std::to_string(build.version.part(0)));
  return replace_all(text, "{{pointer_size}}", contains(arch, "64") || arch == "s390x" ? "8" : "4");
}

}  // namespace

std::string import_library_of(const SharedObject& library, const PlacedFiles& files) {
  const std::string stem = Path(library.path).stem().string();
  for (const std::string& name : {stem + ".lib", stem + ".dll.a", "lib" + stem + ".dll.a"}) {
    if (files.contains("lib/" + name)) {
      return "lib/" + name;
    }
  }
  return {};
}

PlacedFiles build_files(const Build& build, const LinkedLibraries& linkage,
                        const PlacedFiles& files, const LibraryPlace& place) {
  const std::string name = short_name_of(build.name);
  const std::string config =
      replace_all(replace_all(embedded::package_config_cmake_in, "{{name}}", name), "{{targets}}",
                  cmake_targets(build, linkage, files, place));
  PlacedFiles made;
  for (const std::string& package : {name, "lib" + name}) {
    made[fmt::format("lib/pkgconfig/{}.pc", package)].content =
        pkg_config_file(build, linkage, place);
    made[fmt::format("lib/cmake/{0}/{0}-config.cmake", package)].content = config;
    made[fmt::format("lib/cmake/{0}/{0}-config-version.cmake", package)].content =
        cmake_version_file(build);
  }
  return made;
}

}  // namespace tfget::inline prefix
