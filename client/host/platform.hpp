#pragma once

#include <map>

#include "schema/base/file.hpp"
#include "schema/model/host.hpp"

// What host detection asks of one operating system.

namespace tfget::inline host {

std::string own_os();
std::string own_arch();
/// What the machine calls itself, without its domain.
std::string own_name();
std::optional<Libc> own_libc();
/// As Host::within has them.
std::set<std::string> own_enclosures();

/// Each shared library that the loader would find, by the name that programs ask for.
using LoadableLibraries = std::map<std::string, Path>;
/// `places` are the answer of `loader_inputs`.
LoadableLibraries loadable_libraries(const std::vector<Path>& places);
/// The folders and files in which the loader looks, in its order. `first` are searched before all
/// else, as a program's own RPATH is.
std::vector<Path> loader_inputs(const std::vector<Path>& first);
/// What can be told of a library's version without loading it; empty if nothing.
std::string version_of_file(const Path& library);

/// The folders in which people put CUDA's libraries, whether or not the loader looks there.
std::vector<Path> usual_cuda_folders();

/// The kernel's NVIDIA driver, which is there even when its library is not.
std::optional<NumericVersion> kernel_driver_version();
bool has_nvidia_card();

struct PythonPlace {
  Path executable;
  std::string origin;
};

/// Where Pythons are, apart from those on PATH and those that are in one place on every system.
struct PythonHomes {
  /// Those that the system itself lists.
  std::vector<PythonPlace> listed;
  std::vector<Path> conda_roots;
  /// Each holds one folder for each Python.
  Path pyenv_versions;
  Path uv_versions;
};
PythonHomes python_homes();

}  // namespace tfget::inline host
