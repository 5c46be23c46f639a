#include "client/sources/indexes.hpp"

#include <algorithm>

#include "registry/read/registry_reader.hpp"

namespace tfget::inline sources {
namespace {

Url url_of_index(const IndexLocation& location) {
  try {
    return pip_location(location.text);
  } catch (const Error& error) {
    throw error.within(location.setting);
  }
}

}  // namespace

Indexes::Indexes(const IndexSettings& settings,
                 const std::vector<std::unique_ptr<RegistryReader>>& registries,
                 const PublicIndexFinder& find_public, Fetcher& fetcher)
    : m_index_for(settings.index_for) {
  for (const IndexLocation& links : settings.find_links) {
    m_sources.push_back(index_source(Source::Kind::links, url_of_index(links), links, fetcher));
  }
  for (const auto& registry : registries) {
    if (registry->policy().upstream && !registry->address().url.is_file()) {
      m_sources.push_back(upstream_source(*registry, fetcher));
    }
  }
  std::set<std::string> asked;
  for (IndexLocation index : settings.indexes) {
    const Url url = index.text.empty() ? find_public() : url_of_index(index);
    // One that two settings name is asked once, but answers to either's name.
    index.is_explicit = index.is_explicit || !asked.insert(url.as_folder().str()).second;
    m_sources.push_back(index_source(Source::Kind::index, url, index, fetcher));
  }
}

SourceList Indexes::sources() const {
  SourceList all;
  std::ranges::transform(m_sources, std::back_inserter(all),
                         [](const SourcePtr& source) { return source.get(); });
  return all;
}

std::vector<Url> Indexes::addresses() const {
  std::vector<Url> all;
  for (const SourcePtr& source : m_sources) {
    if (source->kind() != Source::Kind::upstream) {
      all.push_back(source->url());
    }
  }
  return all;
}

std::vector<IndexFile> Indexes::files_of(const std::string& name) const {
  std::vector<IndexFile> files;
  for (const CandidatePtr& candidate : list_unchecked(
           name, sources(), m_index_for.contains(name) ? m_index_for.at(name) : Strings())) {
    files.push_back(candidate->file);
  }
  return files;
}

}  // namespace tfget::inline sources
