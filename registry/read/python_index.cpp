#include "registry/read/python_index.hpp"

#include <algorithm>

#include "registry/net/arrival.hpp"
#include "schema/archive/wheel.hpp"
#include "schema/base/files.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline read {
namespace {

/// A sign-in page may link to an archive too, but hardly to a release of one.
bool is_package(const IndexFile& file) {
  const auto starts_version = [](char before, char c) { return before == '-' && is_digit(c); };
  return (is_archive_name(file.filename) || file.filename.ends_with(".exe")) &&
         std::ranges::adjacent_find(file.filename, starts_version) != file.filename.end();
}

/// An error page must not pass for a project with no files, or a later index would stand in.
IndexPage files_on(const Document& page) {
  const bool is_json = contains(page.content_type, "json");
  if (is_json && trim(page.bytes).starts_with('{') && contains(page.bytes, "\"files\"")) {
    return parse_json_page(page.bytes, page.url);
  }
  IndexPage found = parse_html_page(page.bytes, page.url);
  if (!page.url.is_file() && std::ranges::none_of(found.files, is_package) &&
      !is_empty_listing(page.bytes)) {
    throw Error(ErrorKind::unreachable, error_page_message("a list of files", page.bytes),
                error_page_hint)
        .within("cannot read " + page.url.shown());
  }
  return found;
}

std::optional<std::string> metadata_file_of(Fetcher& fetcher, const IndexFile& wheel) {
  Url url = wheel.url;
  url.path += ".metadata";
  auto document = fetcher.fetch(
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

}  // namespace

IndexFile file_at(const Url& url) {
  IndexFile file{.filename = url.filename(), .url = url};
  file.hashes = hashes_in_fragment(percent_decode(url.fragment));
  file.sha256 = take_sha256(file.hashes);
  return file;
}

bool may_belong_to(const IndexFile& file, const std::string& name) {
  return normal_name(file.filename).starts_with(name + "-") && !contains(file.filename, "/");
}

IndexPage read_links(Fetcher& fetcher, const Url& url) {
  if (is_archive_name(url.filename())) {
    return {{file_at(url)}};
  }
  if (url.is_file() && is_folder(url.file_path())) {
    if (is_file(url.file_path() / "index.html")) {
      return read_links(fetcher, url.as_folder().resolve("index.html"));
    }
    IndexPage page;
    for (const auto& path : list_folder(url.file_path())) {
      page.files.push_back({.filename = path.filename().string(), .url = Url::from_path(path)});
    }
    return page;
  }
  const auto page = fetcher.fetch(url, limits::index_page,
                                  {{"accept",
                                    "application/vnd.pypi.simple.v1+json, "
                                    "application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"}},
                                  Fetcher::Forbidden::may_be_missing, Fetcher::Vouched::by_route);
  return page ? files_on(*page) : IndexPage();
}

IndexPage read_project(Fetcher& fetcher, const Url& index, const std::string& name) {
  if (index.is_file() && !is_folder(index.file_path())) {
    fail(ErrorKind::unreachable, "the index {} does not exist", index.shown());
  }
  fetcher.remember_credentials(index);
  IndexPage page = read_links(fetcher, index.as_folder().resolve(name + "/"));
  std::erase_if(page.files, [&](const IndexFile& file) { return !may_belong_to(file, name); });
  return page;
}

std::optional<std::string> metadata_of(Fetcher& fetcher, const IndexFile& wheel) {
  const bool only_checked = !fetcher.settings().may_read_index(wheel.url);
  if (auto text = wheel.has_metadata && (wheel.metadata_sha256 || !only_checked)
                      ? metadata_file_of(fetcher, wheel)
                      : std::nullopt) {
    return text;
  }
  const auto remote = only_checked ? nullptr : fetcher.open(wheel.url, Fetcher::Vouched::by_route);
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

}  // namespace tfget::inline read
