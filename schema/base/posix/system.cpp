#include "schema/base/system.hpp"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "schema/base/files.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

extern "C" void note_interrupt(int /*signal*/) {
  interrupt_process();
}
extern "C" void do_nothing(int /*signal*/) {}

// A handler rather than SIG_IGN, which children would inherit. Without SA_RESTART, so that a
// blocked call returns and its loop sees the flag.
void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  ::sigaction(signal, &action, nullptr);
}

bool is_ignored(int signal) {
  struct sigaction current{};
  return ::sigaction(signal, nullptr, &current) == 0 && current.sa_handler == SIG_IGN;
}

Path xdg_folder(const std::string& variable, std::string_view fallback) {
  const Path chosen = environment_value(variable);
  return chosen.is_absolute() ? chosen : home_folder() / fallback;
}

}  // namespace

Strings own_arguments(int count, char** values) {
  return {values + std::min(count, 1), values + count};
}

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

bool may_run(const Path& program) {
  return is_file(program) && ::access(program.c_str(), X_OK) == 0;
}

Path own_executable() {
  // Once an upgrade has replaced the file, only the link still leads to the running program.
  const std::string link = "/proc/self/exe";
  const std::string named = link_target(link);
  std::error_code gone;
  return std::filesystem::equivalent(named, link, gone) ? named : link;
}

Path home_folder() {
  if (auto home = environment_value("HOME"); !home.empty()) {
    return home;
  }
  if (const passwd* user = ::getpwuid(::getuid())) {
    return user->pw_dir;
  }
  return "/nonexistent";
}

Path temporary_folder() {
  const Path chosen = environment_value("TMPDIR");
  return is_folder(chosen) ? chosen : "/tmp";
}

Path config_folder() {
  return xdg_folder("XDG_CONFIG_HOME", ".config");
}
Path state_folder() {
  return xdg_folder("XDG_STATE_HOME", ".local/state");
}
Path cache_folder() {
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

void catch_interrupts() {
  handle(SIGINT, note_interrupt);
  handle(SIGTERM, note_interrupt);
  if (!is_ignored(SIGHUP)) {
    handle(SIGHUP, note_interrupt);  // Under nohup, a closed terminal must not stop us.
  }
  handle(SIGPIPE, do_nothing);
  handle(SIGXFSZ, do_nothing);
}

void limit_own_resources(std::uint64_t memory, std::uint64_t file_size) {
  const auto lower = [](auto resource, std::uint64_t most) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_max, most);
    ::setrlimit(resource, &limit);
  };
  lower(RLIMIT_DATA, memory);
  lower(RLIMIT_FSIZE, file_size);
  lower(RLIMIT_CORE, 0);
}

std::uint64_t allow_many_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void economise_memory() {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 2);
  // Left alone, the threshold rises with each large block freed, and such blocks are then kept.
  mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
  mallopt(M_TRIM_THRESHOLD, 8 * 1024 * 1024);
#endif
}

void exit_at_once(int code) {
  std::_Exit(code);
}

std::optional<SharedLibrary> SharedLibrary::load(const std::string& name, std::string& problem) {
  if (void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return SharedLibrary(handle);
  }
  problem = ::dlerror();
  return std::nullopt;
}

void* SharedLibrary::symbol(const char* name) const {
  return ::dlsym(m_handle, name);
}

Path SharedLibrary::path() const {
  link_map* map = nullptr;
  return ::dlinfo(m_handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace tfget::inline base
