#pragma once

#include "client/cli/command_line.hpp"
#include "registry/choose/fewest.hpp"
#include "registry/choose/fleet_question.hpp"

namespace tfget::inline cli {

// The wording and JSON of `tfget fleet` and `tfget yank --dry-run`.

/// "a, b, c and 7 more".
std::string some_hosts(const Strings& names);

Report hosts_report(const std::vector<Host>& hosts);
Report choices_report(const std::string& spec, const std::vector<FleetRow>& rows, bool is_supposed);
/// `recipes` are the files to which its recipes were written, or none.
Report fewest_report(const Fewest& fewest, const Strings& recipes);
/// Takes a list of BuildUse::to_json.
Strings use_lines(const JsonView& uses);
/// Takes what `yank_effect` gives.
Strings yank_effect_lines(const JsonView& effect);

}  // namespace tfget::inline cli
