#include "client/config/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "schema/base/encoding.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/text.hpp"

namespace tfget {
namespace {

[[noreturn]] void refuse_depth(std::string_view what) {
  fail(ErrorKind::usage, "{} nests deeper than the limit of {} levels", what, limits::json_depth);
}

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

Json as_json(const toml::node& node, std::string_view what, std::size_t depth) {
  if (depth > limits::json_depth) {
    refuse_depth(what);
  }
  if (const auto* table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [key, value] : *table) {
      object.set(key.str(), as_json(value, what, depth + 1));
    }
    return object;
  }
  if (const auto* array = node.as_array()) {
    return Json::array(*array,
                       [&](const toml::node& item) { return as_json(item, what, depth + 1); });
  }
  if (const auto* text = node.as_string()) {
    return text->get();
  }
  if (const auto* number = node.as_integer()) {
    return number->get();
  }
  if (const auto* number = node.as_floating_point()) {
    return number->get();
  }
  if (const auto* flag = node.as_boolean()) {
    return flag->get();
  }
  std::ostringstream moment;
  moment << toml::node_view(node);
  return moment.str();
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
  const auto is_bare = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : toml_string(key);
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
      refuse_depth(what);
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
    return Json::parse(as_json(toml::parse(text), what, 0).dump(), what);
  } catch (const toml::parse_error& error) {
    const bool unmerged = contains(text, "\n<<<<<<< ") || text.starts_with("<<<<<<< ");
    throw Error(ErrorKind::usage,
                fmt::format("{}:{}: it is not valid TOML: {}", what, error.source().begin.line,
                            error.description()),
                unmerged ? "it holds a merge conflict; take either side, and lock again" : "");
  }
}

std::string toml_value(const JsonView& value) {
  Strings parts;
  if (value.is_array()) {
    std::ranges::transform(value.items(), std::back_inserter(parts), toml_value);
    return "[" + join(parts, ", ") + "]";
  }
  if (value.is_object()) {
    for (const auto& [key, member] : value.members()) {
      parts.push_back(toml_key(key) + " = " + toml_value(member));
    }
    return parts.empty() ? "{}" : "{ " + join(parts, ", ") + " }";
  }
  return value.is_string() ? toml_string(value.str()) : value.copy().dump();
}

}  // namespace tfget
