#pragma once

#include "client/cli/command_line.hpp"
#include "client/session/target.hpp"

namespace tfget::inline cli {

/// The packages of which a newer release would run here, by what is known without a download.
Report outdated_report(const Target& target);

}  // namespace tfget::inline cli
