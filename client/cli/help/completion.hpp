#pragma once

#include "client/cli/help/outline.hpp"

namespace tfget::inline cli {

/// The first argument with which a shell asks. The rest are the words typed, of which the last is
/// unfinished and has an `=` in front, since some shells drop an empty argument.
inline constexpr std::string_view completion_command = "__complete";

/// A line "WORD<tab>HELP" for each way to finish the last word. With none, a shell offers files.
std::string completions_for(const CommandOutline& program, const Strings& typed);

/// What makes `shell` ask.
std::string_view completion_script(const std::string& shell);

}  // namespace tfget::inline cli
