#include "client/host/detect.hpp"

#include "client/host/cpu.hpp"
#include "client/host/gpu.hpp"
#include "client/host/libraries.hpp"
#include "client/host/platform.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline host {

Host detect_host(const ProbeCache& probe_cache) {
  Cpu cpu = detect_cpu();
  Host host{.os = own_os(),
            .arch = own_arch(),
            .cpu = std::move(cpu.name),
            .isa = std::move(cpu.isa),
            .libc = own_libc()};
  host.within = own_enclosures();
  if (host.isa.empty()) {
    host.unknown.emplace("isa");
  }
  detect_libraries(host, probe_cache);
  detect_gpus(host);
  return host;
}

Host with_python(Host host, const Python& python) {
  host.python = python.interpreter.version;
  host.python_abi = python.interpreter.abi;
  host.unknown.erase("python");
  if (python.interpreter.bits == 32 && host.arch == "x86_64") {
    host.arch = "x86";
  }
  return host;
}

Host local_host_for(Host host, const Python& python, const ProbeCache& probe_cache) {
  if (const auto run_path = inherited_run_path(python); !run_path.empty()) {
    auto driver = host.libraries.extract(driver_library(host.os));
    detect_libraries(host, probe_cache, run_path);
    host.libraries.erase(driver_library(host.os));
    host.libraries.insert(std::move(driver));
  }
  return with_python(std::move(host), python);
}

Host with_gpus(Host host, const std::vector<ComputeCapability>& gpus) {
  host.gpus.clear();
  for (const auto& cc : gpus) {
    host.gpus.push_back({"described GPU", cc});
  }
  host.gpu_problem.reset();
  host.unknown.erase("gpus");
  if (!host.driver) {
    host.unknown.emplace("driver");
  }
  host.libraries.emplace(driver_library(host.os), "");
  return host;
}

MarkerEnvironment markers_of(const Host& host) {
  const NumericVersion version = host.python.value_or(NumericVersion(3, 0));
  const std::string full = fmt::format("{}.{}.{}", version[0], version[1], version[2]);
  const bool windows = host.os == "windows";
  const bool macos = host.os == "macos";
  static const std::map<std::string, std::string> windows_machines = {{"x86_64", "AMD64"},
                                                                      {"aarch64", "ARM64"}};
  return {
      {"implementation_name", "cpython"},
      {"implementation_version", full},
      {"os_name", windows ? "nt" : "posix"},
      {"platform_machine", windows && windows_machines.contains(host.arch)
                               ? windows_machines.at(host.arch)
                               : (macos && host.arch == "aarch64" ? "arm64" : host.arch)},
      {"platform_python_implementation", "CPython"},
      {"platform_system", windows ? "Windows" : (macos ? "Darwin" : "Linux")},
      {"python_full_version", full},
      {"python_version", version.major_minor().str()},
      {"sys_platform", windows ? "win32" : (macos ? "darwin" : "linux")},
  };
}

}  // namespace tfget::inline host
