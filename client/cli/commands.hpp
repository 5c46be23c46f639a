#pragma once

#include "client/cli/command_line.hpp"

// Each adds its commands, in the order that help lists them.

namespace tfget::inline cli {

void add_install_command(Subcommand& top);
void add_verify_command(Subcommand& top);
void add_package_commands(Subcommand& top);
void add_inventory_commands(Subcommand& top);
void add_run_command(Subcommand& top);
void add_search_command(Subcommand& top);
void add_resolve_command(Subcommand& top);
void add_host_commands(Subcommand& top);
void add_doctor_command(Subcommand& top);
/// Reads the rest of a log that is piped to `doctor`, as its writer would die of a closed pipe.
void finish_piped_log(const Strings& arguments);
void add_publish_command(Subcommand& top);
void add_yank_command(Subcommand& top);
void add_join_command(Subcommand& top);
void add_registry_commands(Subcommand& top);
void add_request_command(Subcommand& top);
void add_recipe_command(Subcommand& top);
void add_index_command(Subcommand& top);
void add_fleet_command(Subcommand& top);
void add_enrol_command(Subcommand& top);
void add_lock_command(Subcommand& top);
void add_mirror_commands(Subcommand& top);
void add_help_commands(Subcommand& top);

}  // namespace tfget::inline cli
