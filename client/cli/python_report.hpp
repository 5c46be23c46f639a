#pragma once

#include <optional>

#include "client/interpreter/provided.hpp"

// The wording and JSON for a provided Python.

namespace tfget {

/// Null if there is none.
Json provided_json(const std::optional<ProvidedPython>& provided);
/// Its source, size, trust and licences, to follow a line that names it.
Strings provided_lines(const ProvidedPython& provided);
/// "Python 3.6.15 (24 packages, 59.1 MB)".
std::string provided_title(const ProvidedPython& provided);

}  // namespace tfget
