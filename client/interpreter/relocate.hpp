#pragma once

#include <map>
#include <string>
#include <string_view>

#include "schema/base/json.hpp"

// Making a Python that was built in one folder work in another. Pure.

namespace tfget::inline interpreter {

/// What stands for the folder in one file.
struct Placeholder {
  enum class Form {
    text,
    binary,       ///< In strings ended by a zero byte, whose length must not change.
    build_record  ///< A standalone CPython's record of its build, which also names its compiler.
  };
  std::string folder;
  Form form = Form::text;
};

/// By the file's path in its package.
using Placeholders = std::map<std::string, Placeholder>;

/// From a conda package's info/paths.json.
Placeholders placeholders_in_paths(const JsonView& paths);
/// From the info/has_prefix of an older one.
Placeholders placeholders_in_list(std::string_view text);

/// Refuses a folder whose name would be read as code in the scripts and modules that must hold it.
void check_interpreter_folder(std::string_view folder);

/// The content of the file at `path`, for a Python in `folder`. An Error if that is too long for a
/// binary.
std::string relocated(std::string content, std::string_view path, const Placeholder& placeholder,
                      const std::string& folder);

}  // namespace tfget::inline interpreter
