#pragma once

#include "client/cli/command_line.hpp"

// Each adds its commands to `tfget registry`.

namespace tfget::inline cli {

void add_serve_command(Subcommand& registry);
void add_member_commands(Subcommand& registry);
void add_care_commands(Subcommand& registry);
void add_storage_commands(Subcommand& registry);
void add_import_command(Subcommand& registry);
void add_removal_commands(Subcommand& registry);
void add_upstream_commands(Subcommand& registry);
void add_identity_commands(Subcommand& registry);

}  // namespace tfget::inline cli
