#include "client/config/toml.hpp"

#include <toml++/toml.h>

#include <sstream>

#include "schema/base/encoding.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline config {
namespace {

/// Drops the string that starts `text`.
void skip_toml_string(std::string_view& text) {
  const char quote = text.front();
  const std::string closing(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  text.remove_prefix(closing.size());
  while (!text.empty() && !consume(text, closing)) {
    text.remove_prefix(text.front() == '\\' && quote == '"' && text.size() > 1 ? 2 : 1);
  }
  // A long string may end in quotes of its own.
  while (closing.size() > 1 && text.starts_with(quote)) {
    text.remove_prefix(1);
  }
}

/// Passes on each comment whole, and each other character that is outside a string.
template <class Visit>
void scan_toml(std::string_view text, Visit visit) {
  while (!text.empty()) {
    if (text.front() == '"' || text.front() == '\'') {
      skip_toml_string(text);
      continue;
    }
    const std::string_view piece =
        text.substr(0, text.front() == '#' ? text.find_first_of("\r\n") : 1);
    visit(piece);
    text.remove_prefix(piece.size());
  }
}

std::string toml_string(std::string_view text) {
  std::string written = "\"";
  while (!text.empty()) {
    const char32_t code = take_code_point(text).value_or(U'\uFFFD');
    // All but plain ASCII is escaped, so that no editor's encoding can change a path.
    if (code < U' ' || code > U'~') {
      written += fmt::format("\\U{:08X}", static_cast<std::uint32_t>(code));
    } else {
      written.append(code == U'"' || code == U'\\' ? "\\" : "").push_back(static_cast<char>(code));
    }
  }
  return written + "\"";
}

std::string toml_key(const std::string& key) {
  return !key.empty() && is_made_of(key, "-_") ? key : toml_string(key);
}

}  // namespace

void check_dotted_keys(std::string_view text, std::string_view what) {
  // The dots of each key that is open, the innermost last.
  std::vector<std::size_t> dots(1);
  scan_toml(text, [&](std::string_view piece) {
    if (piece == "{" || piece == "[") {
      dots.push_back(dots.back() + 1);
    } else if ((piece == "}" || piece == "]") && dots.size() > 1) {
      dots.pop_back();
    } else if (piece == "\n" || piece == ",") {
      dots.back() = dots.size() > 1 ? dots[dots.size() - 2] + 1 : 0;
    } else if (piece == ".") {
      ++dots.back();
    }
    if (dots.back() > limits::json_depth) {
      fail(ErrorKind::usage, "{} nests deeper than the limit of {} levels", what,
           limits::json_depth);
    }
  });
}

std::vector<std::string_view> toml_comments(std::string_view text) {
  std::vector<std::string_view> comments;
  scan_toml(text, [&](std::string_view piece) {
    if (piece.front() == '#') {
      comments.push_back(piece);
    }
  });
  return comments;
}

Json parse_toml(std::string_view text, std::string_view what) {
  check_dotted_keys(text, what);
  try {
    const toml::table table = toml::parse(text);
    std::ostringstream json;
    json << toml::json_formatter(table, toml::format_flags::allow_unicode_strings);
    return Json::parse(json.str(), what);
  } catch (const toml::parse_error& error) {
    const bool unmerged = contains(text, "\n<<<<<<< ") || text.starts_with("<<<<<<< ");
    throw Error(ErrorKind::usage,
                fmt::format("{}:{}: it is not valid TOML: {}", what, error.source().begin.line,
                            error.description()),
                unmerged ? "it contains a merge conflict; take either side, and lock again" : "");
  }
}

std::string toml_value(const JsonView& value) {
  if (value.is_array()) {
    return "[" + join(mapped(value.items(), toml_value), ", ") + "]";
  }
  if (value.is_object()) {
    Strings parts;
    for (const auto& [key, member] : value.members()) {
      parts.push_back(toml_key(key) + " = " + toml_value(member));
    }
    return parts.empty() ? "{}" : "{ " + join(parts, ", ") + " }";
  }
  return value.is_string() ? toml_string(value.str()) : value.copy().dump();
}

}  // namespace tfget::inline config
