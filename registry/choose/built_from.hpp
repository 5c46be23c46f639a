#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "registry/choose/candidate.hpp"

// A mirror holds wheels in place of source archives, which hashes and locks name by digest.

namespace tfget::inline choose {

/// The fact of the Evidence whose detail is the archive's digest.
inline constexpr std::string_view built_from_fact = "built-from";

/// The source archive that the build says it was made from, whoever says so.
std::optional<Digest> claimed_archive(const Build& build);

/// Whether its file has one of `digests`, or stands for an archive that has. Only a mirror's
/// administrator is believed in that, or any publisher could meet any hash.
bool has_digest_among(const Candidate& candidate, const std::set<Digest>& digests);

}  // namespace tfget::inline choose
