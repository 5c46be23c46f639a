#pragma once

#include <string>
#include <vector>

#include "client/cli/command_line.hpp"
#include "client/smoke/smoke.hpp"
#include "registry/choose/report.hpp"

// Wording and JSON that several commands share.

namespace tfget::inline cli {

/// Rows as lines, with columns aligned.
Strings table(const std::vector<Strings>& rows);
void append(Strings& lines, const Strings& more, std::string_view indent = {});

/// Each finding with its next step. Notes are marked as such.
Strings finding_lines(const Judgement& judgement);

/// Items with commas between them, over as many lines as it takes.
Strings wrapped(const Strings& items);
Strings smoke_lines(const SmokeResult& result);
/// As `trust_text`.
std::string trust_of(const Candidate& candidate);
std::string trust_of(const Receipt& receipt);

std::string leak_text(const Leak& leak);
/// The `source add` line for a registry folder.
std::string reader_command(const Path& folder, const Digest& fingerprint);

Report error_report(const Error& error);

}  // namespace tfget::inline cli
