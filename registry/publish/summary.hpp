#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "registry/store/catalog.hpp"

namespace tfget::inline publish {

// The little of each build that a search needs. The catalogue keeps it as text, so that a server
// need not verify every statement before its first answer. No install rests on it.

/// A build without its evidence, dependencies and signature: small enough to keep for all.
struct BuildSummary {
  Digest sha256;
  Build build;
  Time published = 0;
  bool yanked = false;
  std::string publisher;
  std::uint64_t size = 0;
  std::string build_tag;

  static BuildSummary of(const Statement& statement, const Listing& listing);
};

/// For CatalogBuild::summary.
std::string summary_text(const Statement& statement);
/// Of a row that has its summary.
BuildSummary summary_in(const CatalogBuild& row);

/// Each row must have its summary. Builds of revoked publishers count only towards the bytes.
StoredSummary summarise(const std::string& project, const Digest& index,
                        const std::vector<CatalogBuild>& rows, const Revocations& revoked);
std::vector<BuildSummary> summaries_in(const StoredSummary& stored);
/// What a build and its pack take, as the quota counts it.
std::uint64_t bytes_of(const Statement& statement);

}  // namespace tfget::inline publish
