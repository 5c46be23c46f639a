#include "schema/model/name.hpp"

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {
namespace {

bool is_separator(char c) {
  return c == '-' || c == '_' || c == '.';
}

}  // namespace

bool is_project_name(std::string_view text) {
  constexpr std::size_t longest = 150;  // A name must leave room for a digest in a file name.
  return !text.empty() && text.size() <= longest && is_alnum(text.front()) &&
         is_alnum(text.back()) && is_made_of(text, "-_.");
}

std::string normal_name(std::string_view text) {
  std::string name;
  for (const char c : lower(text)) {
    if (!is_separator(c)) {
      name += c;
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  return name;
}

std::string parse_project_name(std::string_view text) {
  if (!is_project_name(text)) {
    fail(ErrorKind::usage,
         "{} is not a name: use up to 150 letters and digits, with `-`, `_` or `.` between them",
         quoted_input(text));
  }
  return normal_name(text);
}

std::string parse_name_pattern(std::string_view text) {
  if (!is_project_name(replace_all(text, "*", "x"))) {
    fail(ErrorKind::usage, "{} is not a project's name, or a pattern such as acme-*",
         quoted_input(text));
  }
  return normal_name(text);
}

}  // namespace tfget::inline model
