#include "client/sources/indexes.hpp"

#include "registry/read/registry_reader.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline sources {
namespace {

Url url_of_index(const IndexLocation& location) {
  return in_context(location.setting, [&] { return pip_location(location.text); });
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
  return mapped(m_sources, [](const SourcePtr& source) { return source.get(); });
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
  return mapped(list_unchecked(name, sources(), lookup(m_index_for, name).value_or(Strings())),
                &Candidate::file);
}

}  // namespace tfget::inline sources
