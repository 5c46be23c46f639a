#include "client/host/platform.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/host/linux/loader_cache.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/system.hpp"
#include "schema/model/library.hpp"
#include "schema/model/tag.hpp"

namespace tfget::inline host {
namespace {

std::string text_or_empty(const Path& path, std::uint64_t limit = limits::text_file) {
  return unless_error([&] { return read_file(path, limit); }).value_or("");
}

/// The loader passes over a library for another machine, and goes on to the next folder.
bool is_foreign(const Path& path) {
  constexpr std::size_t class_at = 4;
  constexpr std::size_t machine_at = 18;
  static const std::string own = File::open(own_executable()).read(0, machine_at + 2);
  try {
    const std::string header = File::open(path).read(0, machine_at + 2);
    return header.starts_with("\177ELF") &&
           (header[class_at] != own[class_at] || le16(header, machine_at) != le16(own, machine_at));
  } catch (const Error&) {
    return !is_file(path);
  }
}

void add_folder(const Path& folder, LoadableLibraries& found) {
  for (const auto& path : list_readable(folder)) {
    const std::string name = path.filename().string();
    if (is_library_filename(name) && !found.contains(name) && !is_foreign(path)) {
      found.emplace(name, normal_path(path));
    }
  }
}

constexpr const char* loader_cache = "/etc/ld.so.cache";

void add_children(const Path& parent, std::string_view prefix,
                  std::initializer_list<std::string_view> inner, std::vector<Path>& folders) {
  for (const auto& child : list_readable(parent)) {
    for (const auto& name : inner) {
      if (lower(child.filename().string()).starts_with(prefix)) {
        folders.push_back(child / name);
      }
    }
  }
}

}  // namespace

std::string own_os() {
  return "linux";
}

std::string own_arch() {
  utsname names{};
  ::uname(&names);
  return normal_arch(names.machine);
}

std::string own_name() {
  utsname names{};
  ::uname(&names);
  return std::string(cut(names.nodename, ".").first);
}

std::optional<Libc> own_libc() {
  std::array<char, 64> text{};
  if (::confstr(_CS_GNU_LIBC_VERSION, text.data(), text.size()) > 0) {
    return Libc{"glibc", NumericVersion::leading(cut(text.data(), " ").second)};
  }
  const Path musl = fmt::format("/lib/ld-musl-{}.so.1", own_arch());
  if (!is_file(musl)) {
    return std::nullopt;
  }
  return Libc{"musl",
              NumericVersion::leading(
                  cut(run_process({.arguments = {musl.string()}}).errors, "Version ").second)};
}

std::set<std::string> own_enclosures() {
  std::set<std::string> found;
  // The first WSL imitates a kernel, and calls it "4.4.0-19041-Microsoft".
  if (const std::string kernel = text_or_empty("/proc/sys/kernel/osrelease");
      contains(lower(kernel), "microsoft")) {
    found.emplace(contains(kernel, "Microsoft") ? "wsl1" : "wsl2");
  }
  const std::string groups = text_or_empty("/proc/1/cgroup");
  const auto marks = {"/.dockerenv", "/run/.containerenv", "/.singularity.d"};
  if (std::ranges::any_of(marks,
                          [](const char* mark) { return is_file(mark) || is_folder(mark); }) ||
      !environment_value("container").empty() ||
      !environment_value("KUBERNETES_SERVICE_HOST").empty() || contains(groups, "/docker") ||
      contains(groups, "/kubepods") || contains(groups, "/lxc")) {
    found.emplace("container");
  }
  return found;
}

LoadableLibraries loadable_libraries(const std::vector<Path>& places) {
  LoadableLibraries found;
  for (const Path& place : places) {
    if (place != loader_cache) {
      add_folder(place, found);
      continue;
    }
    for (const auto& [name, path] : parse_loader_cache(text_or_empty(place, 16 * limits::mib))) {
      if (!found.contains(name) && !is_foreign(path)) {
        found.emplace(name, path);
      }
    }
  }
  return found;
}

std::vector<Path> loader_inputs(const std::vector<Path>& first) {
  std::vector<Path> places = first;
  for (const auto& folder : words(environment_value("LD_LIBRARY_PATH"), ":;")) {
    places.push_back(normal_path(folder));
  }
  places.emplace_back(loader_cache);
  const std::string triplet = own_arch() + "-linux-gnu";
  // Debian's loader searches its multiarch folders, and not /lib64.
  if (is_folder("/usr/lib/" + triplet)) {
    places.insert(places.end(), {"/lib/" + triplet, "/usr/lib/" + triplet, "/lib", "/usr/lib"});
  } else {
    places.insert(places.end(), {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
  }
  return places;
}

// libcudnn.so.7 is usually a link to libcudnn.so.7.6.5.
std::string version_of_file(const Path& library) {
  const auto version =
      NumericVersion::try_parse(LibraryName::parse(real_path(library).filename().string()).suffix);
  return version && version->size() >= 3 ? version->str() : "";
}

std::vector<Path> usual_cuda_folders() {
  const std::string target = fmt::format("targets/{}-linux/lib", own_arch());
  std::vector<Path> folders{"/usr/lib/cuda/lib64", "/usr/local/nvidia/lib64", "/usr/lib/wsl/lib",
                            "/usr/local/lib", "/usr/local/lib64"};
  for (const char* variable :
       {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDNN_HOME", "CUDNN_PATH", "CONDA_PREFIX"}) {
    if (const Path root = environment_value(variable); !root.empty()) {
      folders.insert(folders.end(), {root / "lib64", root / "lib", root / target});
    }
  }
  if (const auto nvcc = find_program("nvcc")) {
    folders.push_back(real_path(*nvcc).parent_path().parent_path() / "lib64");
  }
  for (const Path& parent : {Path("/usr/local"), Path("/opt"), home_folder()}) {
    for (const char* prefix : {"cuda", "cudnn", "nccl", "tensorrt"}) {
      add_children(parent, prefix, {"lib64", "lib", target, "extras/CUPTI/lib64"}, folders);
    }
  }
  return folders;
}

std::optional<NumericVersion> kernel_driver_version() {
  for (const auto& word : words(cut(text_or_empty("/proc/driver/nvidia/version"), "\n").first)) {
    if (auto version = NumericVersion::try_parse(word); version && version->size() >= 2) {
      return version;
    }
  }
  return std::nullopt;
}

bool has_nvidia_card() {
  return std::ranges::any_of(list_readable("/sys/bus/pci/devices"), [](const Path& device) {
    return text_or_empty(device / "vendor").starts_with("0x10de") &&
           text_or_empty(device / "class").starts_with("0x03");
  });
}

PythonHomes python_homes() {
  const Path data = environment_value("XDG_DATA_HOME");
  return {.conda_roots = {"/opt/conda", home_folder() / ".local/share/mamba"},
          .pyenv_versions = home_folder() / ".pyenv/versions",
          .uv_versions = (data.empty() ? home_folder() / ".local/share" : data) / "uv/python"};
}

}  // namespace tfget::inline host
