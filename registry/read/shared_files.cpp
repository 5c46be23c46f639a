#include "registry/read/shared_files.hpp"

#include <algorithm>
#include <span>

#include "registry/net/arrival.hpp"
#include "registry/read/python_index.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline read {
namespace {

constexpr int most_release_pages = 100;

bool is_shared_build(const IndexFile& file) {
  return !file.filename.starts_with('.') &&
         (is_archive_name(file.filename) || is_library_filename(file.filename));
}

std::optional<Document> fetch_listing(Fetcher& fetcher, const Url& url, const char* accept) {
  return fetcher.fetch(url, limits::index_page, {{"accept", accept}},
                       Fetcher::Forbidden::may_be_missing, Fetcher::Vouched::by_route);
}

std::optional<Json> as_json(const Document& page) {
  const std::string text = unmarked_text(page.bytes);
  return starts_with_any(trim(text), {"{", "["})
             ? std::optional(Json::parse(text, page.url.shown(), ErrorKind::unreachable))
             : std::nullopt;
}

/// From a Link header, if it stays on the same server.
std::optional<Url> next_page(const Document& page) {
  for (const std::string& link : split(page.link, '<')) {
    if (const auto [address, relation] = cut(link, ">"); contains(relation, "\"next\"")) {
      const Url url = page.url.resolve(address);
      return url.origin() == page.url.origin() ? std::optional(url) : std::nullopt;
    }
  }
  return std::nullopt;
}

SharedFiles read_releases(Fetcher& fetcher, Document page) {
  SharedFiles shared;
  for (int count = 1;; ++count) {
    const Json listing = as_json(page).value_or(Json());
    extend(shared.files, release_files(listing.view(), page.url));
    const auto next = next_page(page);
    if (!next) {
      return shared;
    }
    auto further = count < most_release_pages ? fetch_listing(fetcher, *next, "application/json")
                                              : std::nullopt;
    if (!further) {
      fail(ErrorKind::unreachable, "{} is missing, or is past the limit of {} pages of releases",
           next->shown(), most_release_pages);
    }
    page = std::move(*further);
  }
}

/// devpi describes an index at its own address, above `+simple`.
std::optional<SharedFiles> read_devpi(Fetcher& fetcher, Url url) {
  url = url.as_folder();
  if (url.path.ends_with("/+simple/") || url.path.ends_with("/%2Bsimple/")) {
    url.path.resize(url.path.rfind('/', url.path.size() - 2) + 1);
  }
  Url config = url;
  config.path.pop_back();
  const auto page = fetch_listing(fetcher, config, "application/json");
  const auto json = page ? as_json(*page) : std::nullopt;
  if (!json || !json->view().is_object() || json->view()["type"].str_or() != "indexconfig") {
    return std::nullopt;
  }
  const JsonView index = json->view()["result"];
  SharedFiles shared{.index = url,
                     .projects = index["projects"].strings(),
                     .own_path = url.path,
                     .bases = index["bases"].strings()};
  shared.index->path += "+simple/";
  return shared;
}

/// An index's root links to a page for each project, directly below it.
SharedFiles read_root(const Document& page) {
  SharedFiles shared{parse_html_page(page.bytes, page.url).files};
  const Url root = page.url.as_folder();
  // Not every server redirects /simple to /simple/, which its links take for granted.
  for (const IndexFile& link : parse_html_page(page.bytes, root).files) {
    if (std::string_view name = link.url.path;
        link.url.origin() == root.origin() && consume(name, root.path) &&
        (consume_end(name, "/") || !contains(name, ".")) && is_project_name(name)) {
      shared.projects.emplace_back(name);
    }
  }
  std::erase_if(shared.files, std::not_fn(is_shared_build));
  shared.index =
      shared.files.empty() && !shared.projects.empty() ? std::optional(root) : std::nullopt;
  return shared;
}

std::optional<SharedFiles> read_page(Fetcher& fetcher, const Url& url) {
  auto page =
      fetch_listing(fetcher, releases_address(url),
                    "application/vnd.pypi.simple.v1+json, application/json;q=0.5, text/html;q=0.2");
  if (!page) {
    return std::nullopt;
  }
  const auto json = as_json(*page);
  if (!json) {
    return read_root(*page);
  }
  const JsonView top = json->view();
  if (top.is_array() || !top["assets"].is_null()) {
    return read_releases(fetcher, std::move(*page));
  }
  if (top["type"].str_or() == "indexconfig") {
    return read_devpi(fetcher, url);
  }
  if (top["projects"].is_array()) {
    return SharedFiles{.index = page->url.as_folder(),
                       .projects = mapped(top["projects"].items(), [](const JsonView& project) {
                         return project["name"].str();
                       })};
  }
  return SharedFiles{parse_json_page(page->bytes, page->url).files};
}

}  // namespace

Url releases_address(const Url& url) {
  const Strings parts = words(url.path, "/");
  if (url.host != "github.com" || parts.size() < 2 ||
      (parts.size() > 2 && parts[2] != "releases") ||
      (parts.size() > 3 && parts[3] != "tag" && parts[3] != "latest")) {
    return url;
  }
  std::string_view repository = parts[1];
  consume_end(repository, ".git");
  Url api =
      Url::parse(fmt::format("https://api.github.com/repos/{}/{}/releases", parts[0], repository));
  api.credentials = url.credentials;
  if (parts.size() > 4) {
    api.path += "/tags/" + join(std::span(parts).subspan(4), "/");
  } else if (parts.size() == 4) {
    api.path += "/latest";
  } else {
    api.query = "?per_page=100";
  }
  return api;
}

std::vector<IndexFile> release_files(const JsonView& listing, const Url& page) {
  std::vector<IndexFile> files;
  for (const JsonView& release : listing.is_array() ? listing.items() : std::vector{listing}) {
    if (!release["assets"].is_array()) {
      release["assets"].reject("is not a list, so this is no listing of releases");
    }
    for (const JsonView& asset :
         release["draft"].boolean() ? std::vector<JsonView>() : release["assets"].items()) {
      IndexFile file{
          .filename = asset["name"].str(),
          .url = page.resolve(asset["browser_download_url"].str()),
          .sha256 = Digest::try_parse(lower(asset["digest"].str_or())),
          .size = asset["size"].is_null() ? std::nullopt : std::optional(asset["size"].size()),
          .uploaded = parse_time(asset["updated_at"].str_or())};
      if (is_shared_build(file) && (page.is_file() || !file.url.is_file())) {
        files.push_back(std::move(file));
      }
    }
  }
  return files;
}

void add_devpi_times(Fetcher& fetcher, const Url& index, const std::string& project,
                     std::vector<IndexFile>& files) {
  const auto page = fetch_listing(
      fetcher, index.resolve(fmt::format("../{}?ignore_bases=1", project)), "application/json");
  const Json json = (page ? as_json(*page) : std::nullopt).value_or(Json::object());
  std::map<std::string, std::optional<Time>> times;
  for (const auto& [version, release] : json.view()["result"].members()) {
    for (const JsonView& link : release["+links"].items()) {
      for (const JsonView& entry : link["log"].items()) {
        if (const auto when = mapped(entry["when"].items(), &JsonView::integer); when.size() >= 6) {
          times.try_emplace(index.resolve(link["href"].str()).filename(),
                            parse_time(fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", when[0],
                                                   when[1], when[2], when[3], when[4], when[5])));
        }
      }
    }
  }
  for (IndexFile& file : files) {
    file.uploaded = file.uploaded ? file.uploaded : times[file.filename];
  }
}

std::vector<IndexFile> builds_among(std::vector<Path> paths) {
  std::ranges::sort(paths);
  return filtered(mapped(paths,
                         [](const Path& path) {
                           return IndexFile{.filename = path.filename().string(),
                                            .url = Url::from_path(path)};
                         }),
                  is_shared_build);
}

std::optional<SharedFiles> read_shared(Fetcher& fetcher, const Url& url) {
  fetcher.remember_index(url);
  if (url.is_file() && is_folder(url.file_path())) {
    const auto is_hidden = [](const Path& folder) {
      return folder.filename().string().starts_with('.');
    };
    return SharedFiles{builds_among(files_under(url.file_path(), is_hidden))};
  }
  if (is_archive_name(url.filename())) {
    return SharedFiles{{file_at(url)}};
  }
  auto shared = read_page(fetcher, url);
  // devpi's list of projects is like any index's, but its pages also have what it inherits.
  if (shared && shared->index && shared->own_path.empty() &&
      !url.as_folder().path.ends_with("/simple/")) {
    if (auto devpi = read_devpi(fetcher, url)) {
      return devpi;
    }
  }
  return shared;
}

}  // namespace tfget::inline read
