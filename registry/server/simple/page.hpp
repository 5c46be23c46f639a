#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/read/index_page.hpp"
#include "schema/base/text.hpp"

// Writing the pages of a Python index. Pure.

namespace tfget::inline server {

struct PageFile {
  IndexFile file;  ///< Its `url` is not used.
  std::string link;
};

struct ProjectPage {
  std::string name;
  std::vector<PageFile> files;
  /// For a person who wonders where a build went: a paragraph, and a line for each build.
  std::string explanation;
  Strings left_out;
};

inline constexpr std::string_view json_page_type = "application/vnd.pypi.simple.v1+json";
inline constexpr std::string_view html_page_type = "application/vnd.pypi.simple.v1+html";
inline constexpr std::string_view plain_page_type = "text/html; charset=utf-8";

/// The one of those types that an Accept header likes best; nothing if it takes none.
std::optional<std::string_view> page_type_for(std::string_view accept);

std::string format_html_page(const ProjectPage& page);
std::string format_json_page(const ProjectPage& page);
std::string format_html_projects(const Strings& names);
std::string format_json_projects(const Strings& names);

}  // namespace tfget::inline server
