#include "schema/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "schema/base/encoding.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline base {

std::string_view trim(std::string_view text) {
  take_while(text, is_space);
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return result;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool contains_any(std::string_view text, Literals parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool starts_with_any(std::string_view text, Literals prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool fits_pattern(std::string_view text, std::string_view pattern) {
  auto star = pattern.find('*');
  if (star == std::string_view::npos) {
    return pattern == text;
  }
  if (!consume(text, pattern.substr(0, star))) {
    return false;
  }
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const auto at = text.find(pattern.substr(0, star));
    if (at == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(at + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) { return is_alnum(c) || contains(marks, {&c, 1}); });
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos && !from.empty();
       at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) {
    return false;
  }
  text.remove_prefix(prefix.size());
  return true;
}

bool consume_end(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  text.remove_suffix(found ? suffix.size() : 0);
  return found;
}

std::string_view take_while(std::string_view& text, bool (*test)(char)) {
  std::size_t length = 0;
  while (length < text.size() && test(text[length])) {
    ++length;
  }
  const auto taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.emplace_back(text);
  return pieces;
}

Strings words(std::string_view text, std::string_view separators) {
  Strings pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) {
      pieces.emplace_back(text.substr(0, end));
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

Strings lines(std::string_view text) {
  Strings result;
  while (!text.empty()) {
    result.emplace_back(take_while(text, [](char c) { return c != '\r' && c != '\n'; }));
    consume(text, "\r");
    consume(text, "\n");
  }
  return result;
}

std::pair<std::string_view, std::string_view> cut(std::string_view text,
                                                  std::string_view separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) {
    return {text, {}};
  }
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string join_briefly(const Strings& items, std::size_t room) {
  std::string text;
  for (std::size_t named = 0; named < items.size(); ++named) {
    if (named > 0 && text.size() + 2 + items[named].size() > room) {
      return fmt::format("{} and {} more", text, items.size() - named);
    }
    text.append(named > 0 ? ", " : "").append(items[named]);
  }
  return text;
}

std::optional<std::uint64_t> parse_uint(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* begin = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  const auto [stop, problem] = std::from_chars(begin, end, value, base);
  if (problem != std::errc{} || stop != end) {
    return std::nullopt;
  }
  return value;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const auto code = take_code_point(text);
    if (!code) {
      result += fmt::format("\\x{:02x}", first);
    } else if (*code < 0x20 || (*code >= 0x7f && *code < 0xa0)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned>(*code));
    } else if ((*code >= 0x2028 && *code <= 0x202e) || (*code >= 0x2066 && *code <= 0x2069)) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(*code));
    } else {
      append_utf8(result, *code);
    }
  }
  return result;
}

std::string escape_html(std::string_view text) {
  std::string html = replace_all(text, "&", "&amp;");
  return replace_all(replace_all(replace_all(html, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string quoted_input(std::string_view text) {
  constexpr std::size_t longest = 200;
  // An error's message would end at a NUL.
  return fmt::format("`{}{}`", replace_all(text.substr(0, longest), {"\0", 1}, "\\x00"),
                     text.size() > longest ? "..." : "");
}

std::string posix_quote(std::string_view word) {
  if (!word.empty() && is_made_of(word, "_-+=./:,@%")) {
    return std::string(word);
  }
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string windows_quote(std::string_view word) {
  if (!word.empty() && is_made_of(word, R"(_-+=./:\)")) {
    return std::string(word);
  }
  // PowerShell takes curly quotes for straight ones.
  if (word.find_first_of("\"$`%") == std::string_view::npos && !contains(word, "\xe2\x80") &&
      !word.ends_with('\\')) {
    return "\"" + std::string(word) + "\"";
  }
  std::string text(word);
  for (const std::string_view quote : {"'", "\u2018", "\u2019", "\u201a", "\u201b"}) {
    text = replace_all(text, quote, fmt::format("{0}{0}", quote));
  }
  return "'" + text + "'";
}

std::string shell_quote(std::string_view word) {
  return on_windows ? windows_quote(word) : posix_quote(word);
}

std::string shell_command(const Strings& arguments) {
  return join(mapped(arguments, shell_quote), " ");
}

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1000) {
    return fmt::format("{} B", bytes);
  }
  auto value = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB", "GB"}) {
    if (value < 999.95) {
      return fmt::format("{:.1f} {}", value, unit);
    }
    value /= 1000;
  }
  return fmt::format("{:.1f} TB", value);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tfget::inline base
