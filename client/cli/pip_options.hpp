#pragma once

// The options of pip's and uv's that people's scripts already have.

#include "client/cli/command_line.hpp"

namespace tfget::inline cli {

/// Those that every command takes. Most only say how pip itself is to behave, and do nothing here.
void declare_pips_general(Subcommand& top);
/// Those that limit which files are chosen, and how source is built.
void declare_pips_limits(Subcommand& command);

/// A usage Error that says what to use, if `option` is one of theirs that `command` lacks.
void refuse_if_pips(const std::string& option, const std::string& command);

}  // namespace tfget::inline cli
