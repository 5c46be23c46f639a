#include "registry/choose/candidate.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/source/registry_reader.hpp"

namespace tfget {

CandidatePtr candidate_from(const RegistryReader& registry, ListedBuild listed) {
  const Statement& statement = listed.statement();
  auto candidate =
      std::make_shared<Candidate>(Candidate{.origin = Origin::registry,
                                            .build = statement.build,
                                            .knowledge = Knowledge::read,
                                            .dependencies_known = true,
                                            .file = {.filename = statement.filename,
                                                     .url = registry.url_of(statement.artifact),
                                                     .sha256 = statement.artifact.sha256,
                                                     .size = statement.artifact.size,
                                                     .uploaded = listed.listing.published,
                                                     .yanked = listed.listing.yanked},
                                            .registry = &registry,
                                            .registry_name = registry.address().name});
  candidate->ruled_out = listed.distrust;
  candidate->listed = std::move(listed);
  return candidate;
}

std::string label_of(const Candidate& candidate) {
  const std::string digest =
      candidate.file.sha256 ? fmt::format(" ({})", candidate.file.sha256->short_hex()) : "";
  return fmt::format(
      "{} {}{}", candidate.build.title(),
      candidate.is_sdist && !candidate.unpacked ? "source" : candidate.build.tag.str(), digest);
}

bool holds_family(const RegistryReader& registry, const std::string& name) {
  return registry.policy().denied.contains(name) ||
         std::ranges::any_of(family_names(name),
                             [&](const std::string& member) { return registry.holds(member); });
}

}  // namespace tfget
