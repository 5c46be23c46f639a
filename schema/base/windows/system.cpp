#include "schema/base/system.hpp"

#include <array>

#include "schema/base/files.hpp"
#include "schema/base/windows/win32.hpp"

// These need windows.h first.
#include <shellapi.h>
#include <userenv.h>

namespace tfget::inline base {
namespace {

BOOL WINAPI note_interrupt(DWORD event) {
  interrupt_process();
  // Once this returns from a closed window, the process is ended; it has five seconds to undo.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
    ::Sleep(INFINITE);
  }
  return TRUE;
}

Path known_folder(const std::string& variable, std::string_view fallback) {
  const Path chosen = environment_value(variable);
  return chosen.is_absolute() ? chosen : home_folder() / fallback;
}

Path file_of(HMODULE module) {
  return from_wide(text_from(
      [&](wchar_t* buffer, DWORD size) { return ::GetModuleFileNameW(module, buffer, size); }));
}

/// A crash or a missing DLL, here or in a child, would otherwise wait for someone to click.
void forbid_dialogs() {
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
}

}  // namespace

// The arguments of `main` are in the ANSI code page.
Strings own_arguments(int /*count*/, char** /*values*/) {
  int count = 0;
  wchar_t** values = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  Strings arguments;
  for (int i = 1; i < count; ++i) {
    arguments.push_back(from_wide(values[i]));
  }
  ::LocalFree(static_cast<void*>(values));
  return arguments;
}

std::optional<std::string> environment_variable(const std::string& name) {
  const std::wstring wide = to_wide(name);
  if (::GetEnvironmentVariableW(wide.c_str(), nullptr, 0) == 0) {
    return std::nullopt;
  }
  return from_wide(text_from([&](wchar_t* buffer, DWORD size) {
    return ::GetEnvironmentVariableW(wide.c_str(), buffer, size);
  }));
}

bool may_run(const Path& program) {
  // The Microsoft Store's programs are on PATH as names that cannot be opened.
  const DWORD attributes = ::GetFileAttributesW(system_path(program).c_str());
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

Path own_executable() {
  return file_of(nullptr);
}

Path home_folder() {
  if (Path named = environment_value("USERPROFILE"); named.is_absolute()) {
    return named;
  }
  Handle token;
  std::array<wchar_t, MAX_PATH> profile{};
  DWORD size = profile.size();
  if (::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &token.value) == FALSE ||
      ::GetUserProfileDirectoryW(token.value, profile.data(), &size) == FALSE) {
    fail(ErrorKind::failure, "this user has no profile, and USERPROFILE is not set");
  }
  return from_wide(profile.data());
}

Path temporary_folder() {
  return real_path(from_wide(
      text_from([](wchar_t* buffer, DWORD size) { return ::GetTempPathW(size, buffer); })));
}

Path config_folder() {
  return known_folder("APPDATA", "AppData/Roaming");
}
Path state_folder() {
  return known_folder("LOCALAPPDATA", "AppData/Local");
}
Path cache_folder() {
  return state_folder();
}

void catch_interrupts() {
  forbid_dialogs();
  ::SetConsoleCtrlHandler(note_interrupt, TRUE);
}

// Windows has no limit on the size of a file.
void limit_own_resources(std::uint64_t memory, std::uint64_t /*file_size*/) {
  const Handle job(::CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limit{};
  limit.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY;
  limit.ProcessMemoryLimit = memory;
  ::SetInformationJobObject(job.value, JobObjectExtendedLimitInformation, &limit, sizeof limit);
  ::AssignProcessToJobObject(job.value, ::GetCurrentProcess());
}

std::uint64_t allow_many_open_files() {
  return 1U << 24U;
}

// Windows's heap gives large blocks back by itself.
void economise_memory() {}

void exit_at_once(int code) {
  ::TerminateProcess(::GetCurrentProcess(), static_cast<UINT>(code));
  std::abort();
}

std::optional<SharedLibrary> SharedLibrary::load(const std::string& name, std::string& problem) {
  forbid_dialogs();
  ::SetDllDirectoryW(L"");  // Nothing in the working folder may stand in for a driver.
  const Path path = name;
  const bool is_long = path.is_absolute() && name.size() >= MAX_PATH;
  const std::wstring spelled = is_long ? system_path(path) : to_wide(path.native());
  if (HMODULE module = ::LoadLibraryExW(spelled.c_str(), nullptr,
                                        path.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0)) {
    return SharedLibrary(module);
  }
  const std::error_code cause = last_error();
  problem = fmt::format("cannot load {}{}: {}", name,
                        cause.value() == ERROR_MOD_NOT_FOUND ? " or a DLL that it needs" : "",
                        cause.message());
  return std::nullopt;
}

void* SharedLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(m_handle), name));
}

Path SharedLibrary::path() const {
  return file_of(static_cast<HMODULE>(m_handle));
}

}  // namespace tfget::inline base
