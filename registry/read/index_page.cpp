#include "registry/read/index_page.hpp"

#include <map>

#include "schema/base/encoding.hpp"
#include "schema/base/json.hpp"
#include "schema/base/text.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline read {
namespace {

using Attributes = std::map<std::string, std::string>;

/// Some indexes write an empty hash where they have none.
Hashes without_blanks(Hashes hashes) {
  std::erase_if(hashes, [](const Hash& hash) { return hash.hex.empty(); });
  return hashes;
}

IndexFile with_sha256_apart(IndexFile file) {
  file.sha256 = take_sha256(file.hashes);
  file.metadata_sha256 = take_sha256(file.metadata_hashes);
  return file;
}

std::optional<Url> follow_link(const Url& base, std::string_view link, const Url& page) {
  auto url = unless_error([&] { return base.resolve(link); });
  return url && url->is_file() && !page.is_file() ? std::nullopt : std::move(url);
}

std::optional<char32_t> entity_value(std::string_view name) {
  static const std::map<std::string_view, char32_t> named = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  if (const auto found = named.find(name); found != named.end()) {
    return found->second;
  }
  const auto code = consume(name, "#x") || consume(name, "#X")
                        ? parse_uint(name, 16)
                        : (consume(name, "#") ? parse_uint(name) : std::nullopt);
  return code && *code <= 0x10ffff ? std::optional(static_cast<char32_t>(*code)) : std::nullopt;
}

std::string unescape(std::string_view text) {
  constexpr std::size_t longest_entity = 10;
  std::string plain;
  while (plain += take_while(text, [](char c) { return c != '&'; }), consume(text, "&")) {
    const auto end = text.substr(0, longest_entity).find(';');
    const auto code =
        end != std::string_view::npos ? entity_value(text.substr(0, end)) : std::nullopt;
    append_utf8(plain, code.value_or('&'));
    text.remove_prefix(code ? end + 1 : 0);
  }
  return plain;
}

std::string_view take_value(std::string_view& text) {
  take_while(text, is_space);
  for (const std::string_view quote : {"\"", "'"}) {
    if (consume(text, quote)) {
      const auto [value, rest] = cut(text, quote);
      text = rest;
      return value;
    }
  }
  return take_while(text, [](char c) { return !is_space(c) && c != '>'; });
}

/// Reads from after a tag's name to after its `>`.
Attributes take_attributes(std::string_view& text) {
  Attributes attributes;
  while (take_while(text, [](char c) { return is_space(c) || c == '/'; }),
         !text.empty() && !consume(text, ">")) {
    const auto name =
        take_while(text, [](char c) { return !is_space(c) && c != '=' && c != '>' && c != '/'; });
    take_while(text, is_space);
    attributes.emplace(lower(name), consume(text, "=") ? unescape(take_value(text)) : "");
  }
  return attributes;
}

IndexFile file_from_anchor(Url url, Attributes& attributes) {
  IndexFile file{.filename = url.filename(),
                 .uploaded = parse_time(attributes["data-upload-time"]),
                 .requires_python = attributes["data-requires-python"],
                 .upload_time = attributes["data-upload-time"],
                 .hashes = without_blanks(hashes_in_fragment(percent_decode(url.fragment)))};
  file.url = std::move(url);
  if (attributes.contains("data-yanked")) {
    file.yanked = attributes["data-yanked"];
  }
  for (const char* name : {"data-dist-info-metadata", "data-core-metadata"}) {
    if (attributes.contains(name) && attributes[name] != "false") {
      file.has_metadata = true;
      file.metadata_hashes.merge(without_blanks(hashes_in_fragment(attributes[name])));
    }
  }
  return with_sha256_apart(std::move(file));
}

IndexFile file_from_json(Url url, const JsonView& json) {
  IndexFile file{.filename = json["filename"].str(),
                 .url = std::move(url),
                 .size = json["size"].is_null() ? std::nullopt : std::optional(json["size"].size()),
                 .uploaded = parse_time(json["upload-time"].str_or()),
                 .requires_python = json["requires-python"].str_or(),
                 .upload_time = json["upload-time"].str_or()};
  file.hashes = hashes_in(json["hashes"], file.url);
  if (const auto yanked = json["yanked"]; yanked.is_string() || yanked.boolean()) {
    file.yanked = yanked.is_string() ? yanked.str() : "";
  }
  const auto metadata =
      json["core-metadata"].is_null() ? json["dist-info-metadata"] : json["core-metadata"];
  file.has_metadata = metadata.is_object() || metadata.boolean();
  if (metadata.is_object()) {
    file.metadata_hashes = hashes_in(metadata, {});
  }
  return with_sha256_apart(std::move(file));
}

/// A draft of PEP 708 had one URL in place of the list.
Strings urls_in(const JsonView& json) {
  return json.is_string() ? Strings{json.str()} : json.strings();
}

}  // namespace

Hashes hashes_in(const JsonView& table, const Url& url) {
  Hashes hashes = hashes_in_fragment(percent_decode(url.fragment));
  for (const auto& [algorithm, value] : table.members()) {
    if (auto hash = Hash::named(algorithm, value.str_or())) {
      hashes.insert(std::move(*hash));
    }
  }
  return without_blanks(std::move(hashes));
}

IndexPage parse_json_page(std::string_view text, const Url& page) {
  const Json document = Json::parse(text, page.shown(), ErrorKind::unreachable);
  const auto version = document.view()["meta"]["api-version"];
  if (!version.str_or("1.0").starts_with("1.")) {
    version.reject("is newer than version 1 of the index protocol");
  }
  if (!document.view()["files"].is_array()) {
    document.view()["files"].reject("is not a list");
  }
  IndexPage found{.tracks = urls_in(document.view()["meta"]["tracks"]),
                  .alternate_locations = urls_in(document.view()["alternate-locations"])};
  for (const auto& item : document.view()["files"].items()) {
    if (auto url = follow_link(page, item["url"].str(), page)) {
      found.files.push_back(file_from_json(std::move(*url), item));
    }
  }
  return found;
}

IndexPage parse_html_page(std::string_view text, const Url& page) {
  IndexPage found;
  Url base = page;
  while (!(text = cut(text, "<").second).empty()) {
    if (consume(text, "!--")) {
      text = cut(text, "-->").second;
      continue;
    }
    const std::string tag = lower(take_while(text, is_alnum));
    if (tag != "a" && tag != "base" && tag != "meta") {
      continue;
    }
    Attributes attributes = take_attributes(text);
    auto url =
        attributes.contains("href") ? follow_link(base, attributes["href"], page) : std::nullopt;
    if (url && tag == "base") {
      base = *url;
    } else if (url && tag == "a") {
      found.files.push_back(file_from_anchor(std::move(*url), attributes));
    } else if (tag == "meta" && attributes["name"] == "pypi:tracks") {
      found.tracks.push_back(attributes["content"]);
    } else if (tag == "meta" && attributes["name"] == "pypi:alternate-locations") {
      found.alternate_locations.push_back(attributes["content"]);
    }
  }
  return found;
}

std::optional<Version> version_of_sdist(std::string_view filename, const std::string& name) {
  for (const std::string_view ending : {".tar.gz", ".zip", ".tar.bz2", ".tgz"}) {
    if (std::string_view stem = filename; consume_end(stem, ending)) {
      for (auto dash = stem.find('-'); dash != std::string_view::npos;
           dash = stem.find('-', dash + 1)) {
        if (normal_name(stem.substr(0, dash)) == name) {
          return Version::try_parse(stem.substr(dash + 1));
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<Version> version_in(std::string_view filename, const std::string& project) {
  const auto wheel = WheelName::try_parse(filename);
  return wheel ? wheel->version : version_of_sdist(filename, project);
}

}  // namespace tfget::inline read
