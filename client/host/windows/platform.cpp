#include "client/host/platform.hpp"

#include <array>

#include "registry/inspect/binary/binary.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/base/windows/win32.hpp"
#include "schema/model/library.hpp"

// It needs windows.h first.
#include <cfgmgr32.h>

#include "schema/base/ranges.hpp"

namespace tfget::inline host {
namespace {

Path system_folder() {
  return from_wide(
      text_from([](wchar_t* buffer, DWORD size) { return ::GetSystemDirectoryW(buffer, size); }));
}

/// The loader passes over a 32-bit DLL, and goes on to the next folder.
bool is_foreign(const Path& path) {
  return try_read_binary(path).value_or(Binary()).arch != own_arch();
}

/// A file's VERSIONINFO resource.
class VersionResource {
 public:
  explicit VersionResource(const Path& path) {
    const std::wstring name = to_wide(path.native());
    const DWORD size = ::GetFileVersionInfoSizeW(name.c_str(), nullptr);
    m_bytes.resize(size);
    if (size > 0 && ::GetFileVersionInfoW(name.c_str(), 0, size, m_bytes.data()) == FALSE) {
      m_bytes.clear();
    }
  }

  std::optional<NumericVersion> number() const {
    const auto* fixed = find<VS_FIXEDFILEINFO>("\\");
    return fixed == nullptr
               ? std::nullopt
               : NumericVersion::try_parse(fmt::format(
                     "{}.{}.{}.{}", HIWORD(fixed->dwFileVersionMS), LOWORD(fixed->dwFileVersionMS),
                     HIWORD(fixed->dwFileVersionLS), LOWORD(fixed->dwFileVersionLS)));
  }

  std::string description() const {
    const auto* language = find<std::array<WORD, 2>>(R"(\VarFileInfo\Translation)");
    const auto* text =
        language == nullptr
            ? nullptr
            : find<wchar_t>(fmt::format(R"(\StringFileInfo\{:04x}{:04x}\FileDescription)",
                                        (*language)[0], (*language)[1]));
    return text != nullptr ? from_wide(text) : "";
  }

 private:
  template <class T>
  const T* find(std::string_view name) const {
    void* value = nullptr;
    UINT size = 0;
    return !m_bytes.empty() &&
                   ::VerQueryValueW(m_bytes.data(), to_wide(name).c_str(), &value, &size) !=
                       FALSE &&
                   size > 0
               ? static_cast<const T*>(value)
               : nullptr;
  }

  std::vector<char> m_bytes;
};

/// The release is the last five digits of the file's version: 31.0.15.3623 is 536.23.
std::optional<NumericVersion> driver_release(const Path& path) {
  const auto number = VersionResource(path).number();
  if (!number) {
    return std::nullopt;
  }
  return NumericVersion::try_parse(
      fmt::format("{}.{:02}", (*number)[2] % 10 * 100 + (*number)[3] / 100, (*number)[3] % 100));
}

}  // namespace

std::string own_os() {
  return "windows";
}

std::string own_arch() {
  return "x86_64";
}

std::string own_name() {
  return lower(environment_value("COMPUTERNAME"));
}

std::optional<Libc> own_libc() {
  return std::nullopt;
}

std::set<std::string> own_enclosures() {
  return {};
}

LoadableLibraries loadable_libraries(const std::vector<Path>& places) {
  LoadableLibraries found;
  std::error_code unreadable;
  for (const Path& folder : places) {
    for (const std::string& spelled : names_in(folder, unreadable)) {
      // There are thousands, so only those whose version is wanted are opened.
      if (const std::string name = lower(spelled);
          name.ends_with(".dll") && !found.contains(name) &&
          (LibraryName::parse(name).group == LibraryGroup::other ||
           !is_foreign(folder / spelled))) {
        found.emplace(name, folder / spelled);
      }
    }
  }
  return found;
}

std::vector<Path> loader_inputs(const std::vector<Path>& first) {
  std::vector<Path> places = first;
  places.insert(places.end(), {system_folder(), system_folder().parent_path()});
  for (const Path& folder : search_path()) {
    add_once(places, normal_path(folder));
  }
  return places;
}

std::string version_of_file(const Path& library) {
  const LibraryGroup group = LibraryName::parse(library.filename().string()).group;
  std::optional<NumericVersion> version;
  if (group == LibraryGroup::driver) {
    version = driver_release(library);
  } else if (group == LibraryGroup::msvc) {
    version = VersionResource(library).number();
  } else {
    // NVIDIA's numbers all start 6.14.11, and the description ends "Version 10.0.130".
    version =
        NumericVersion::leading(cut(VersionResource(library).description(), "Version ").second);
  }
  return version ? version->str() : "";
}

std::vector<Path> usual_cuda_folders() {
  std::vector<Path> roots;
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME", "CUDNN_HOME", "CUDNN_PATH"}) {
    if (const Path root = environment_value(variable); !root.empty()) {
      roots.push_back(normal_path(root));
    }
  }
  if (const Path conda = environment_value("CONDA_PREFIX"); !conda.empty()) {
    roots.push_back(conda / "Library");
  }
  if (const auto nvcc = find_program("nvcc")) {
    roots.push_back(nvcc->parent_path().parent_path());
  }
  const Path programs = environment_variable("ProgramFiles").value_or("C:/Program Files");
  // Each of these holds a folder for each release.
  extend(roots, list_readable(programs / "NVIDIA GPU Computing Toolkit/CUDA"));
  extend(roots, list_readable(programs / "NVIDIA/CUDNN"));
  // TensorFlow's guide had people unpack cuDNN in the first.
  roots.insert(roots.end(), {"C:/tools/cuda", "C:/cuda"});

  std::vector<Path> folders;
  for (const Path& root : roots) {
    folders.insert(folders.end(),
                   {root / "bin", root / "extras/CUPTI/lib64", root / "extras/CUPTI/libx64"});
    // CUDA 13 has bin/x64, and cuDNN 9 a folder for each CUDA.
    for (const Path& inner : list_readable(root / "bin")) {
      if (const std::string name = inner.filename();
          name == "x64" || NumericVersion::try_parse(name)) {
        folders.push_back(inner);
      }
    }
  }
  return folders;
}

std::optional<NumericVersion> kernel_driver_version() {
  const auto release = driver_release(system_folder() / "nvcuda.dll");
  return release ? release : driver_release(system_folder() / "nvapi64.dll");
}

// A card without a driver is in no class of devices, so only its maker tells.
bool has_nvidia_card() {
  constexpr ULONG present_ones = CM_GETIDLIST_FILTER_ENUMERATOR | CM_GETIDLIST_FILTER_PRESENT;
  ULONG size = 0;
  ::CM_Get_Device_ID_List_SizeW(&size, L"PCI", present_ones);
  std::wstring devices(size, L'\0');
  return ::CM_Get_Device_ID_ListW(L"PCI", devices.data(), size, present_ones) == CR_SUCCESS &&
         contains(from_wide(devices), "VEN_10DE");
}

}  // namespace tfget::inline host
