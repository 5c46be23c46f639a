#pragma once

#include "client/env/damage.hpp"

namespace tfget::inline imports {

/// A value in the environment's pyvenv.cfg; empty if it has none.
std::string venv_setting(const Path& root, std::string_view key);

/// Its interpreter, if it is a virtual environment and that is not the Python that it was made
/// with. Nothing is run.
std::optional<Damage> foreign_interpreter(const Path& root);

}  // namespace tfget::inline imports
