#include "registry/source/python_index.hpp"

#include <algorithm>

#include "registry/source/arrival.hpp"
#include "registry/source/registry_reader.hpp"
#include "registry/source/upstream_listing.hpp"
#include "schema/archive/wheel.hpp"
#include "schema/base/files.hpp"
#include "schema/model/name.hpp"

namespace tfget {
namespace {

/// A sign-in page may link to an archive too, but hardly to a release of one.
bool is_package(const IndexFile& file) {
  const auto starts_version = [](char before, char c) { return before == '-' && is_digit(c); };
  return (is_archive_name(file.filename) || file.filename.ends_with(".exe")) &&
         std::ranges::adjacent_find(file.filename, starts_version) != file.filename.end();
}

/// An error page must not pass for a project with no files, or a later index would stand in.
std::vector<IndexFile> files_on(const Document& page) {
  const bool is_json = contains(page.content_type, "json");
  if (is_json && trim(page.bytes).starts_with('{') && contains(page.bytes, "\"files\"")) {
    return parse_json_page(page.bytes, page.url);
  }
  std::vector<IndexFile> files = parse_html_page(page.bytes, page.url);
  if (!page.url.is_file() && std::ranges::none_of(files, is_package) &&
      !is_empty_listing(page.bytes)) {
    throw Error(ErrorKind::unreachable, error_page_message("a list of files", page.bytes),
                error_page_hint)
        .within("cannot read " + page.url.shown());
  }
  return files;
}

IndexFile file_at(const Url& url) {
  IndexFile file{.filename = url.filename(), .url = url};
  file.hashes = hashes_in_fragment(percent_decode(url.fragment));
  file.sha256 = take_sha256(file.hashes);
  return file;
}

}  // namespace

PythonIndex::PythonIndex(std::vector<Url> indexes, std::vector<Url> link_pages, Fetcher& fetcher)
    : m_indexes(std::move(indexes)), m_link_pages(std::move(link_pages)), m_fetcher(&fetcher) {
  for (const auto& url : m_indexes) {
    fetcher.remember_credentials(url);
  }
}

std::unique_ptr<PythonIndex> PythonIndex::with_upstreams(
    std::unique_ptr<PythonIndex> index,
    const std::vector<std::unique_ptr<RegistryReader>>& registries, Fetcher& fetcher) {
  for (const auto& registry : registries) {
    if (!registry->policy().upstream || registry->address().url.is_file()) {
      continue;
    }
    if (!index) {
      index = std::make_unique<PythonIndex>(std::vector<Url>(), std::vector<Url>(), fetcher);
    }
    index->m_registries.push_back(registry.get());
  }
  return index;
}

PythonIndex PythonIndex::for_builds() const {
  PythonIndex index = *this;
  index.m_registries.clear();
  for (const RegistryReader* registry : m_registries) {
    if (Url url = registry->address().url;
        index.m_indexes.empty() && m_fetcher->settings().may_read_index(url)) {
      url.path += "simple/";
      index.m_indexes = {url};
    }
  }
  return index;
}

std::vector<Url> PythonIndex::addresses() const {
  std::vector<Url> all = m_indexes;
  all.insert(all.end(), m_link_pages.begin(), m_link_pages.end());
  return all;
}

std::vector<IndexFile> PythonIndex::read_page(const Url& url, Fetcher::Forbidden forbidden) const {
  if (url.is_file() && is_folder(url.file_path())) {
    if (is_file(url.file_path() / "index.html")) {
      return read_page(url.as_folder().resolve("index.html"), forbidden);
    }
    std::vector<IndexFile> files;
    for (const auto& path : list_folder(url.file_path())) {
      files.push_back({.filename = path.filename().string(), .url = Url::from_path(path)});
    }
    return files;
  }
  const auto page =
      m_fetcher->fetch(url, limits::index_page,
                       {{"accept",
                         "application/vnd.pypi.simple.v1+json, "
                         "application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"}},
                       forbidden, Fetcher::Vouched::by_route);
  return page ? files_on(*page) : std::vector<IndexFile>();
}

void PythonIndex::expect_admitted(const std::string& name) const {
  for (const Url& index : m_indexes) {
    read_page(index.as_folder().resolve(name + "/"), Fetcher::Forbidden::is_error);
  }
}

std::vector<IndexFile> PythonIndex::files_of(const std::string& name) const {
  std::vector<IndexFile> files;
  for (const RegistryReader* registry : m_registries) {
    if (files.empty()) {
      files = upstream_files(*registry, *m_fetcher, name, current_time());
    }
  }
  std::vector<Url> pages = m_link_pages;
  for (const auto& index : files.empty() ? m_indexes : std::vector<Url>()) {
    if (index.is_file() && !is_folder(index.file_path())) {
      fail(ErrorKind::unreachable, "the index {} is not there", index.shown());
    }
    pages.push_back(index.as_folder().resolve(name + "/"));
  }
  for (const auto& page : pages) {
    // Buckets, which host many extra indexes, answer 403 for a project that they lack.
    const bool is_main =
        !m_indexes.empty() && page.str().starts_with(m_indexes.front().as_folder().str());
    const auto forbidden = is_main ? Fetcher::Forbidden::is_error : Fetcher::Forbidden::is_missing;
    for (auto& file : is_archive_name(page.filename()) ? std::vector{file_at(page)}
                                                       : read_page(page, forbidden)) {
      if (normal_name(file.filename).starts_with(name + "-") && !contains(file.filename, "/")) {
        files.push_back(std::move(file));
      }
    }
  }
  return files;
}

std::optional<std::string> PythonIndex::metadata_file_of(const IndexFile& wheel) const {
  Url url = wheel.url;
  url.path += ".metadata";
  auto document = m_fetcher->fetch(
      url, limits::metadata_file, {}, Fetcher::Forbidden::is_error,
      wheel.metadata_sha256 ? Fetcher::Vouched::by_content : Fetcher::Vouched::by_route);
  if (!document) {
    return std::nullopt;
  }
  if (!is_metadata(document->bytes)) {
    throw Error(ErrorKind::integrity, error_page_message(url.filename(), document->bytes),
                error_page_hint);
  }
  if (wheel.metadata_sha256) {
    expect_digest(url.filename(), *wheel.metadata_sha256, Digest::of(document->bytes));
  }
  expect_all_hashes(url.filename(), wheel.metadata_hashes,
                    hashes_of(MemorySource(document->bytes), wheel.metadata_hashes));
  return std::move(document->bytes);
}

std::optional<std::string> PythonIndex::metadata_of(const IndexFile& wheel) const {
  const bool only_checked = !m_fetcher->settings().may_read_index(wheel.url);
  if (auto text = wheel.has_metadata && (wheel.metadata_sha256 || !only_checked)
                      ? metadata_file_of(wheel)
                      : std::nullopt) {
    return text;
  }
  const auto remote =
      only_checked ? nullptr : m_fetcher->open(wheel.url, Fetcher::Vouched::by_route);
  try {
    return remote ? std::optional(read_wheel_metadata(Zip(*remote))) : std::nullopt;
  } catch (const Error& error) {
    // Only the whole file and its digest can tell a damaged download from a bad wheel.
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace tfget
