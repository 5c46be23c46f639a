#include "client/host/platform.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/system.hpp"
#include "schema/base/windows/registry_key.hpp"

namespace tfget::inline host {
namespace {

/// As PEP 514 has each installer list its own.
void add_registered(HKEY hive, REGSAM view, std::vector<PythonPlace>& places) {
  const RegistryKey companies(hive, R"(Software\Python)", view);
  for (const std::string& company : companies.children()) {
    for (const std::string& tag : companies.child(company).children()) {
      const RegistryKey install =
          companies.child(fmt::format(R"({}\{}\InstallPath)", company, tag));
      const std::string named = install.text("ExecutablePath");
      if (const Path program = named.empty() ? Path(install.text("")) / "python.exe" : Path(named);
          program.is_absolute() && is_file(program)) {
        places.push_back({program, "registry"});
      }
    }
  }
}

/// Lines are " -V:3.12 *   C:\Python312\python.exe", and before 3.11 " -3.7-64   C:\... *".
void add_launched(std::vector<PythonPlace>& places) {
  const auto launcher = find_program("py");
  const ProcessResult listing =
      launcher ? run_process({.arguments = {*launcher, "-0p"}, .time_limit_seconds = 10})
               : ProcessResult();
  for (const std::string& line : lines(listing.output)) {
    const auto drive = line.find(":\\");
    const auto ending = lower(line).rfind(".exe");
    if (drive != std::string::npos && drive > 0 && ending != std::string::npos && ending > drive) {
      places.push_back({line.substr(drive - 1, ending + 5 - drive), "py"});
    }
  }
}

}  // namespace

PythonHomes python_homes() {
  PythonHomes homes{.pyenv_versions = home_folder() / ".pyenv/pyenv-win/versions",
                    .uv_versions = config_folder() / "uv/python"};
  add_registered(HKEY_CURRENT_USER, 0, homes.listed);
  add_registered(HKEY_LOCAL_MACHINE, KEY_WOW64_64KEY, homes.listed);
  add_registered(HKEY_LOCAL_MACHINE, KEY_WOW64_32KEY, homes.listed);
  add_launched(homes.listed);
  homes.conda_roots.push_back(config_folder() / "mamba");
  for (const Path& parent :
       {state_folder(), Path(environment_variable("ProgramData").value_or("C:/ProgramData"))}) {
    for (const char* name : {"anaconda3", "miniconda3", "miniforge3"}) {
      homes.conda_roots.push_back(parent / name);
    }
  }
  return homes;
}

}  // namespace tfget::inline host
