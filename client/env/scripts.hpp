#pragma once

#include "client/host/python.hpp"
#include "schema/archive/wheel.hpp"

// An environment's folder of programs, which each system fills in its own way.

namespace tfget::inline env {

/// Where an environment keeps its interpreter.
Path interpreter_in(const Path& environment);

/// The first lines of a script that runs in `interpreter`, whatever its path holds.
std::string shebang_for(const std::string& interpreter);

/// A program that runs Python `source` in `interpreter`. Only Windows has a use for `windowed`.
std::string program_for(const std::string& source, const std::string& interpreter, bool windowed);

/// Python 2 has no venv module.
void create_for_python2(const Path& folder, const Python& base);

}  // namespace tfget::inline env
