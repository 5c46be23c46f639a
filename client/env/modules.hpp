#pragma once

#include <optional>
#include <string_view>

// How Python reads the names and the text of modules. Pure.

namespace tfget::inline env {

/// What can answer for a module's name in one folder. Python takes the last of these that is there.
enum class ModuleForm {
  namespace_folder,
  bytecode,
  source,
  extension,
  stable_extension,  ///< NAME.abi3.so
  tagged_extension,  ///< NAME.cpython-311-x86_64-linux-gnu.so
  package,           ///< A folder with an __init__.
};

struct ModuleFile {
  std::string_view name;
  ModuleForm form;
};

bool is_identifier(std::string_view name);
/// Nothing if no Python would import a file of this name.
std::optional<ModuleFile> module_file(std::string_view filename);

/// Whether `top`, a name directly under site-packages, is one that tests, documentation and build
/// scripts get there by mistake. It is not if `project` is named after it.
bool is_stray(std::string_view top, std::string_view project);

/// Whether this source does nothing but declare a namespace package, or nothing at all.
bool declares_only_a_namespace(std::string_view source);
/// Whether it declares one, and does anything else only inside `try`, where it may fail unnoticed.
bool declares_a_namespace_and_tries_more(std::string_view source);
/// Whether this __init__ of the package `name` loads NAME.py in its own place, where there is one.
bool hands_over_to_module(std::string_view source, std::string_view name);
/// Whether it does nothing unless it is run, as by `python -m`.
bool is_only_a_script(std::string_view source);

}  // namespace tfget::inline env
