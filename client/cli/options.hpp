#pragma once

#include "client/cli/command_line.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

// The options that several commands share.

namespace tfget::inline cli {

void declare(Subcommand& top, GlobalOptions& options);
void declare(Subcommand& command, TargetOptions& options);
/// The targets that are not virtual environments.
void declare_places(Subcommand& command, TargetOptions& options);
void declare_projects(Subcommand& command, ChoiceOptions& options);
void declare(Subcommand& command, HostOptions& options);
/// The same options, for commands that choose for each host on its own.
void declare_each(Subcommand& command, HostOptions& options);
void declare_files(Subcommand& command, ChoiceOptions& options);
/// All but the specs and files.
void declare(Subcommand& command, ChoiceOptions& options);
void declare_layout(Subcommand& command, std::string& layout);
void declare_symbols(Subcommand& command, Strings& symbols);
void declare_prefix(Subcommand& command, std::string& folder);

}  // namespace tfget::inline cli
