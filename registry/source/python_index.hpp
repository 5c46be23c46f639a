#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/source/fetcher.hpp"
#include "registry/source/index_page.hpp"

namespace tfget {

class RegistryReader;

/// The places where pip would look, read as one. Safe from several threads.
class PythonIndex {
 public:
  /// `link_pages` are pip's find-links: folders or pages that list files of any project.
  PythonIndex(std::vector<Url> indexes, std::vector<Url> link_pages, Fetcher& fetcher);

  /// `index`, with the upstreams that any of `registries` pass on asked before it. Null if there is
  /// neither. The registries are borrowed.
  static std::unique_ptr<PythonIndex> with_upstreams(
      std::unique_ptr<PythonIndex> index,
      const std::vector<std::unique_ptr<RegistryReader>>& registries, Fetcher& fetcher);

  /// What a pip that builds a source archive may read. It checks no signature, so a registry is
  /// among the indexes only where there is no other and the route to it is safe.
  PythonIndex for_builds() const;
  const std::vector<Url>& indexes() const { return m_indexes; }
  /// The indexes, and then the pages of links.
  std::vector<Url> addresses() const;
  Fetcher& fetcher() const { return *m_fetcher; }

  /// The files that may belong to `name`; none if no index knows it.
  std::vector<IndexFile> files_of(const std::string& name) const;
  /// Throws if an index refuses to show `name`. `files_of` takes the 403 of an extra index to mean
  /// that it lacks the project, as buckets do.
  void expect_admitted(const std::string& name) const;

  /// A wheel's METADATA without downloading it: from its metadata file, or through ranges. Nothing
  /// where the server offers neither. Text read through ranges has not been checked by any digest.
  std::optional<std::string> metadata_of(const IndexFile& wheel) const;

 private:
  std::vector<IndexFile> read_page(const Url& url, Fetcher::Forbidden forbidden) const;
  std::optional<std::string> metadata_file_of(const IndexFile& wheel) const;

  std::vector<const RegistryReader*> m_registries;
  std::vector<Url> m_indexes;
  std::vector<Url> m_link_pages;
  Fetcher* m_fetcher;
};

}  // namespace tfget
