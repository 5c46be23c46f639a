#pragma once

#include "client/cli/command_line.hpp"

namespace tfget::inline cli {

void add_cache_commands(Subcommand& top);

}  // namespace tfget::inline cli
