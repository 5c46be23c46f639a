#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/base/path.hpp"
#include "schema/base/text.hpp"

// What the process asks of the operating system, apart from files and children.

namespace tfget::inline base {

/// Those after the program's name, in UTF-8, given the arguments of `main`.
Strings own_arguments(int count, char** values);

/// A variable's value; set but empty is an empty string.
std::optional<std::string> environment_variable(const std::string& name);
/// A variable's value, or an empty string.
std::string environment_value(const std::string& name);

/// A time limit in whole seconds from a variable, or `fallback` if it is unset.
int environment_seconds(const std::string& name, int fallback);

/// The folders in a value of PATH or its like.
std::vector<Path> folders_in_list(std::string_view list);
/// The folders in PATH.
std::vector<Path> search_path();
bool may_run(const Path& program);
/// `name` is a path, or a name to look for in PATH. It may lack the `.exe`.
std::optional<Path> find_program(std::string_view name);

Path own_executable();
Path home_folder();
Path temporary_folder();
/// Where the platform keeps a user's settings, lasting state and caches.
Path config_folder();
Path state_folder();
Path cache_folder();

/// From here on Ctrl-C and a request to terminate only set a flag, which long loops turn into an
/// Error, so that destructors undo unfinished work. Broken pipes and file size limits become
/// write errors.
void catch_interrupts();
void throw_if_interrupted();
/// Sets that flag, as Ctrl-C would.
void interrupt_process();
/// Ends early with an Error if the process is interrupted.
void sleep_milliseconds(int milliseconds);

/// Caps the memory that this process may write to, and the size of any file that it writes.
void limit_own_resources(std::uint64_t memory, std::uint64_t file_size);
/// Raises the limit on open files as far as it may go, and returns it.
std::uint64_t allow_many_open_files();

/// Has the allocator reuse and return freed memory, so that the peak does not grow with the number
/// of threads. To be called before any thread starts.
void economise_memory();
/// Runs no destructor and no library's exit handler.
[[noreturn]] void exit_at_once(int code);

/// A library loaded at run time, and never unloaded: GPU drivers do not survive that.
class SharedLibrary {
 public:
  /// On failure, `problem` is the loader's own message.
  static std::optional<SharedLibrary> load(const std::string& name, std::string& problem);

  /// Null if the library has no such function.
  template <class Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(symbol(name));
  }
  Path path() const;

 private:
  explicit SharedLibrary(void* handle) : m_handle(handle) {}
  void* symbol(const char* name) const;
  void* m_handle;
};

}  // namespace tfget::inline base
