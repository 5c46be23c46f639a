#pragma once

#include "client/install/installer.hpp"
#include "client/interpreter/managed_python.hpp"
#include "client/session/target.hpp"

// The wording and JSON of `tfget install`.
namespace tfget::inline cli {

Report install_report(const InstallResult& result, const Target& target, bool dry_run);

}  // namespace tfget::inline cli
