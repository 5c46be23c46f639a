#include "registry/server/simple/page.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "schema/base/json.hpp"

namespace tfget::inline server {
namespace {

/// In thousandths. What cannot be read counts as the default, 1.
int quality_of(const Strings& parameters) {
  for (std::string_view parameter : parameters) {
    if (consume(parameter, "q=")) {
      const auto [whole, fraction] = cut(parameter, ".");
      const auto thousandths = parse_uint((std::string(fraction) + "000").substr(0, 3));
      return whole == "0" && thousandths ? static_cast<int>(*thousandths) : 1000;
    }
  }
  return 1000;
}

/// The quality that the most exact range gives `type`, and how exact that range is.
std::pair<int, int> liking_for(std::string_view type, std::string_view accept) {
  const std::array<std::string, 3> ranges{"*/*", fmt::format("{}/*", cut(type, "/").first),
                                          std::string(cut(type, ";").first)};
  std::pair best(0, -1);
  for (const auto& item : words(replace_all(lower(accept), ".latest+", ".v1+"), ",")) {
    const Strings parts = words(item, "; \t");
    const auto* range = parts.empty() ? ranges.end() : std::ranges::find(ranges, parts.front());
    if (const auto exactness = static_cast<int>(range - ranges.begin());
        range != ranges.end() && exactness > best.second) {
      best = {quality_of(parts), exactness};
    }
  }
  return best;
}

std::string escaped(std::string_view text) {
  return escape_html(printable(text));
}

std::string html_document(std::string_view title, std::string_view body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"pypi:repository-version\" content=\"1.1\">\n<title>{0}</title>\n</head>\n"
      "<body>\n<h1>{0}</h1>\n{1}</body>\n</html>\n",
      escaped(title), body);
}

/// Empty if the time is not known.
std::string upload_time_of(const IndexFile& file) {
  if (!file.uploaded) {
    return {};
  }
  const bool well_formed = file.upload_time.ends_with('Z') && contains(file.upload_time, "T");
  return well_formed ? file.upload_time : format_time(*file.uploaded);
}

/// "ALGORITHM=HEX", by the best of those that pip reads in a link; empty if there is none.
std::string link_hash(const std::optional<Digest>& sha256, const Hashes& others) {
  if (sha256) {
    return "sha256=" + sha256->hex();
  }
  for (const char* algorithm : {"sha512", "sha384", "sha224", "sha1", "md5"}) {
    if (const auto hash = std::ranges::find(others, algorithm, &Hash::algorithm);
        hash != others.end()) {
      return hash->algorithm + "=" + hash->hex;
    }
  }
  return {};
}

std::string anchor_for(const PageFile& entry) {
  const IndexFile& file = entry.file;
  std::string html = "<a";
  const auto add = [&](std::string_view name, std::string_view value) {
    html += fmt::format(" {}=\"{}\"", name, escaped(value));
  };
  const std::string fragment = link_hash(file.sha256, file.hashes);
  add("href", fragment.empty() ? entry.link : entry.link + "#" + fragment);
  if (!file.requires_python.empty()) {
    add("data-requires-python", file.requires_python);
  }
  if (file.has_metadata) {
    const std::string hash = link_hash(file.metadata_sha256, file.metadata_hashes);
    add("data-core-metadata", hash.empty() ? "true" : hash);
    add("data-dist-info-metadata", hash.empty() ? "true" : hash);
  }
  if (file.uploaded) {
    add("data-upload-time", upload_time_of(file));
  }
  if (file.yanked) {
    add("data-yanked", printable(*file.yanked));
  }
  return fmt::format("{}>{}</a><br>\n", html, escaped(file.filename));
}

Json hash_table(const std::optional<Digest>& sha256, const Hashes& others) {
  Json table = Json::object();
  for (const Hash& hash : others) {
    table.set(hash.algorithm, hash.hex);
  }
  if (sha256) {
    table.set("sha256", sha256->hex());
  }
  return table;
}

Json json_for(const PageFile& entry) {
  const IndexFile& file = entry.file;
  Json json = Json::object(
      {{"filename", file.filename},
       {"url", entry.link},
       {"hashes", hash_table(file.sha256, file.hashes)},
       // pip prints the reason as it is.
       {"yanked", file.yanked && !file.yanked->empty() ? Json(printable(*file.yanked))
                                                       : Json(file.yanked.has_value())}});
  if (!file.requires_python.empty()) {
    json.set("requires-python", file.requires_python);
  }
  // The older name of this key, dist-info-metadata, crashes some releases of pip.
  if (file.has_metadata) {
    json.set("core-metadata", file.metadata_sha256 || !file.metadata_hashes.empty()
                                  ? hash_table(file.metadata_sha256, file.metadata_hashes)
                                  : Json(true));
  }
  if (file.size) {
    json.set("size", *file.size);
  }
  if (file.uploaded) {
    json.set("upload-time", upload_time_of(file));
  }
  return json;
}

}  // namespace

std::optional<std::string_view> page_type_for(std::string_view accept) {
  if (trim(accept).empty()) {
    return plain_page_type;
  }
  const auto liking = [&](std::string_view type) {
    const auto [quality, exactness] = liking_for(type, accept);
    // Among equals, a client that names JSON gets it, and one that takes anything gets HTML.
    return std::tuple(quality, exactness, exactness == 2 && type == json_page_type);
  };
  const std::string_view best =
      std::ranges::max({plain_page_type, json_page_type, html_page_type}, {}, liking);
  return std::get<0>(liking(best)) > 0 ? std::optional(best) : std::nullopt;
}

std::string format_html_page(const ProjectPage& page) {
  std::string body;
  for (const PageFile& entry : page.files) {
    body += anchor_for(entry);
  }
  if (!page.explanation.empty()) {
    body += fmt::format("<p>{}</p>\n", escaped(page.explanation));
  }
  for (const auto& line : page.left_out) {
    body += fmt::format("<p>Left out: {}</p>\n", escaped(line));
  }
  return html_document("Links for " + page.name, body);
}

std::string format_json_page(const ProjectPage& page) {
  // File by file, since a tree of ten thousand would take far more memory than its text.
  std::string text = "{\"files\":[";
  std::set<Version> versions;
  for (const PageFile& entry : page.files) {
    text += (text.ends_with('[') ? "" : ",") + json_for(entry).dump();
    if (const auto version = version_in(entry.file.filename, page.name)) {
      versions.insert(*version);
    }
  }
  // Version 1.1 promises every size, which an upstream may not have given.
  const bool sized = std::ranges::all_of(
      page.files, [](const PageFile& entry) { return entry.file.size.has_value(); });
  Json rest = Json::object({{"meta", Json::object({{"api-version", sized ? "1.1" : "1.0"}})},
                            {"name", page.name},
                            {"versions", versions}});
  if (!page.explanation.empty()) {
    rest.set("_explanation", page.explanation).set("_left-out", page.left_out);
  }
  return text + "]," + rest.dump().substr(1) + "\n";
}

std::string format_html_projects(const Strings& names) {
  std::string body;
  for (const auto& name : names) {
    body += fmt::format("<a href=\"{0}/\">{0}</a><br>\n", escaped(name));
  }
  return html_document("Projects", body);
}

std::string format_json_projects(const Strings& names) {
  const auto project = [](const std::string& name) { return Json::object({{"name", name}}); };
  return Json::object({{"meta", Json::object({{"api-version", "1.1"}})},
                       {"projects", Json::array(names, project)}})
             .dump() +
         "\n";
}

}  // namespace tfget::inline server
