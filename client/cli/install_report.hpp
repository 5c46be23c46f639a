#pragma once

#include "client/install/installer.hpp"
#include "client/interpreter/provided.hpp"
#include "client/session/target.hpp"

// The wording and JSON of `tfget install`.
namespace tfget {

Report install_report(const InstallResult& result, const Target& target, bool dry_run);

}  // namespace tfget
