#include "registry/choose/built_from.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline choose {

std::optional<Digest> claimed_archive(const Build& build) {
  const auto* found = find_by(build.evidence, built_from_fact, &Evidence::fact);
  return found != nullptr ? Digest::try_parse(found->detail) : std::nullopt;
}

bool has_digest_among(const Candidate& candidate, const std::set<Digest>& digests) {
  const auto is_among = [&](const std::optional<Digest>& digest) {
    return digest && digests.contains(*digest);
  };
  const bool is_believed = candidate.is_of_index() || candidate.origin == Origin::installed;
  return is_among(candidate.file.sha256) ||
         (is_believed && is_among(claimed_archive(candidate.build)));
}

}  // namespace tfget::inline choose
