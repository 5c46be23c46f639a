#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/base/digest.hpp"
#include "schema/base/json.hpp"
#include "schema/model/gpu.hpp"
#include "schema/model/isa.hpp"
#include "schema/model/numeric_version.hpp"

namespace tfget::inline model {

struct Gpu {
  std::string name;
  std::optional<ComputeCapability> cc;  ///< Nothing if it is not known.
  std::optional<std::uint64_t> memory;  ///< In bytes.

  static Gpu from_json(const JsonView& json);
};

/// "glibc 2.28" or "musl 1.2".
struct Libc {
  std::string family;
  std::optional<NumericVersion> version;

  static Libc parse(std::string_view text);
  std::string str() const;
};

struct Interpreter {
  std::string path;
  NumericVersion version;
  std::string abi;
  int bits = 64;
  std::string origin;  ///< "PATH", "pyenv", "conda" or "uv"; on Windows, "registry" or "py".
};

/// Why CUDA programs on a host see no GPU, where that is more than having none.
struct GpuProblem {
  /// "stub", "mismatch" (library against kernel module), "broken", "timeout", "no-driver" (a card
  /// is there but no driver), or "hidden" (by CUDA_VISIBLE_DEVICES).
  std::string kind;
  std::string detail;
};

/// A library that is on disk where the loader does not look.
struct OffPathLibrary {
  std::string name;
  std::string version;
  std::string path;
};

/// A file that a machine reports to have installed.
struct InstalledFile {
  Digest sha256;
  std::string title;  ///< "tensorflow 1.12.0".
  std::string environment;
};

/// A machine, as plain data: detected here, read from a file, or pieced together from a paste.
struct Host {
  std::string os;    ///< "linux", "windows" or "macos".
  std::string arch;  ///< As `normal_arch` gives it.
  std::string cpu;
  IsaSet isa;
  std::optional<Libc> libc;
  std::optional<NumericVersion> glibcxx;

  /// The interpreter that builds are judged for.
  std::optional<NumericVersion> python;
  std::string python_abi;  ///< Empty if only the version is known.
  std::vector<Interpreter> interpreters;

  std::optional<NumericVersion> driver;
  std::optional<NumericVersion> driver_cuda;  ///< The newest CUDA that the driver fully supports.
  std::vector<Gpu> gpus;  ///< Those that a CUDA program would see, in its order.
  std::optional<GpuProblem> gpu_problem;

  /// The GPU and maths libraries that the loader finds, each with its version or "".
  std::map<std::string, std::string> libraries;
  std::map<std::string, std::string> library_paths;
  /// All other libraries that the loader finds; nothing if they were not listed.
  std::optional<std::set<std::string>> system_libraries;
  std::vector<OffPathLibrary> off_path;

  /// The JSON fields that could not be told, such as "isa". Any other empty field means none.
  std::set<std::string> unknown;
  /// Instruction sets and libraries (in lower case) that are certainly absent, though their
  /// list is unknown.
  std::set<std::string> lacks;
  /// What stands between it and the hardware: "container", "wsl1" or "wsl2".
  std::set<std::string> within;
  /// Empty unless it was enrolled with its environments. No choice of build depends on it.
  std::vector<InstalledFile> installed;

  /// That of the file that described it, if one did. It is no part of the JSON.
  std::string name;

  static Host from_json(const JsonView& json);
  Json to_json() const;
};

/// "the host", or among several "host gpu-node", or "host 2" for one that has no name.
std::string host_label(const std::vector<Host>& hosts, std::size_t index);

/// With what `earlier` reported of the environments on which `host` says nothing.
Host with_earlier_reports(Host host, const Host& earlier);

Host with_driver(Host host, const NumericVersion& driver);

}  // namespace tfget::inline model
