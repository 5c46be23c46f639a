#pragma once

#include "client/cli/command_line.hpp"
#include "client/mirror/update.hpp"

// What the mirror commands print.

namespace tfget::inline cli {

/// Adds each tree, when the mirror expires, and the line that a reader runs.
void describe_mirror(Report& report, const Path& folder, const std::vector<TreeSummary>& trees);

/// All that a sync or an import did, or would do. With any refusal, that is thrown.
Report update_report(const Path& folder, const UpdateResult& result, const UpdateOptions& options);

void add_sync_command(Subcommand& mirror);

}  // namespace tfget::inline cli
