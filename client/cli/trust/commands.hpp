#pragma once

#include "client/cli/command_line.hpp"

namespace tfget::inline cli {

/// `tfget source` and `tfget pin`.
void add_source_commands(Subcommand& top);
void add_pin_commands(Subcommand& top);
void add_root_commands(Subcommand& registry);
/// Adds to `tfget registry` and to `tfget registry publisher`.
void add_key_commands(Subcommand& top, Subcommand& registry, Subcommand& publisher);

}  // namespace tfget::inline cli
