#pragma once

#include "client/cli/command_line.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline cli {

// `install --per-host` and `sync --per-host`.

struct InstallOutcome {
  Report report;
  Plan plan;
};

struct PerHostOptions {
  ChoiceOptions choice;
  TargetOptions target;
  HostOptions hosts;
  bool dry_run = false;
};

/// Calls `install` for each group of hosts that would get the same files, and lists the
/// environments for `tfget run`.
Report install_per_host(
    const Config& config, const PerHostOptions& options,
    const std::function<InstallOutcome(const TargetOptions&, const HostOptions&)>& install);

}  // namespace tfget::inline cli
