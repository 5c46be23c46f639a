#pragma once

#include "client/cli/help/outline.hpp"

namespace tfget::inline cli {

/// tfget(1), in roff.
std::string manual_of(const CommandOutline& program, std::string_view version);

}  // namespace tfget::inline cli
