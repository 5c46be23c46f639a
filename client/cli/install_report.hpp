#pragma once

#include "client/install/installer.hpp"
#include "client/interpreter/provided.hpp"
#include "client/session/prefix_target.hpp"

// The wording and JSON of `tfget install`.
namespace tfget {

Report environment_report(const InstallResult& result, const Target& target,
                          const std::optional<ProvidedPython>& interpreter, bool dry_run);
Report prefix_report(const InstallResult& result, const PrefixTarget& target, bool dry_run);

}  // namespace tfget
