#pragma once

#include "client/config/index_settings.hpp"
#include "client/sources/precedence.hpp"

namespace tfget::inline sources {

/// Gives the URL of pip's own default index, which may take a while, or throws.
using PublicIndexFinder = std::function<Url()>;

/// The sources that come after the registries, opened. Safe from several threads.
class Indexes {
 public:
  /// The registries are borrowed, for their upstreams.
  Indexes(const IndexSettings& settings,
          const std::vector<std::unique_ptr<RegistryReader>>& registries,
          const PublicIndexFinder& find_public, Fetcher& fetcher);

  /// Find-links, upstreams and then indexes.
  SourceList sources() const;
  /// With their secrets.
  std::vector<Url> addresses() const;
  /// As `list_unchecked`.
  std::vector<IndexFile> files_of(const std::string& name) const;

 private:
  std::vector<SourcePtr> m_sources;
  IndexAssignments m_index_for;
};

}  // namespace tfget::inline sources
