#pragma once

#include <string>
#include <vector>

#include "registry/choose/select.hpp"

// The wording and JSON for builds and choices that the commands and the server share.

namespace tfget::inline choose {

/// What a build needs, in a line: "AVX, AVX2; glibc 2.27; CUDA 10.0, cuDNN 7; GPUs 6.1".
std::string needs_line(const Build& build);
/// The same, with where they are known from if it has not been read.
std::string known_needs_line(const Candidate& candidate);
/// ", by its label"; empty where nothing is known, or all.
std::string_view grounds_of(const Candidate& candidate);
/// `items` joined, as far as they fit in a message: "a, b and 7 more".
std::string first_few_of(const Strings& items, std::string_view separator = ", ");
std::string targets_text(const std::set<GpuTarget>& targets);
std::string use_text(LibraryUse use);
/// "signed by NAME", "hash-checked, not signed" and so on, from Candidate::trust.
std::string trust_text(const std::string& trust, const std::string& publisher);

/// Its Build, with its digest, file name, source and trust.
Json candidate_json(const Candidate& candidate);
/// The same, with its verdict, findings and any other reason.
Json judged_json(const Judged& judged);

/// What `publish` and `yank` answer, in a folder or on a server.
Json publication_json(const Statement& statement, std::string_view status, const Listing& listing);
Json yank_json(const Statement& statement, const std::optional<std::string>& reason);

/// All but the best build, newest first, each with why it lost.
std::vector<Judged> rejected_in(const Selection& selection);

}  // namespace tfget::inline choose
