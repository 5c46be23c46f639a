#include "schema/model/metadata.hpp"

#include "schema/base/error.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline model {

Headers parse_headers(std::string_view text) {
  consume(text, "\xef\xbb\xbf");
  Headers headers;
  std::string* last = nullptr;
  while (!text.empty()) {
    const auto line = take_until(text, "\r\n");
    consume(text, "\r");
    consume(text, "\n");
    if (line.empty()) {
      break;
    }
    if (is_space(line.front()) && last != nullptr) {
      last->append(" ").append(trim(line));
    } else {
      const auto [key, value] = cut(line, ":");
      last = &headers[lower(trim(key))].emplace_back(trim(value));
    }
  }
  return headers;
}

std::string first_header(const Headers& headers, std::string_view key) {
  const auto found = headers.find(key);
  return found != headers.end() ? found->second.front() : std::string();
}

Metadata Metadata::parse(std::string_view text) {
  Headers headers = parse_headers(text);
  if (!headers.contains("name") || !headers.contains("version")) {
    fail(ErrorKind::usage, "its metadata lacks a Name or a Version");
  }
  constexpr std::size_t longest_name = 100;
  std::string licence = first_header(
      headers, headers.contains("license-expression") ? "license-expression" : "license");
  if (licence.size() > longest_name || licence == "UNKNOWN") {
    licence.clear();
  }
  return {.name = parse_project_name(first_header(headers, "name")),
          .version = Version::parse(first_header(headers, "version")),
          .requires_python = first_header(headers, "requires-python"),
          .requires_dist = headers["requires-dist"],
          .licence = printable(licence)};
}

}  // namespace tfget::inline model
