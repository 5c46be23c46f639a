#pragma once

#include "client/install/scripts.hpp"

namespace tfget {

/// The names that `create_venv` may make at the top of an environment.
Strings venv_entries();

/// Makes an environment without pip in `folder`, and returns its interpreter.
Python create_venv(const Path& folder, const Python& base);

}  // namespace tfget
