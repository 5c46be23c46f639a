#pragma once

#include <string>

#include "schema/base/console.hpp"

namespace tfget::inline cli {

/// Makes a line safe for a terminal. Where `stream` is one and NO_COLOR is not set, a first word
/// such as "error:" or "installed" is coloured.
std::string line_for(Stream stream, std::string_view line);

}  // namespace tfget::inline cli
