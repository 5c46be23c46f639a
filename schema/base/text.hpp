#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfget::inline base {

using Strings = std::vector<std::string>;
using Literals = std::initializer_list<std::string_view>;

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_alpha(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool is_alnum(char c) {
  return is_digit(c) || is_alpha(c);
}
constexpr bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool contains_any(std::string_view text, Literals parts);
bool starts_with_any(std::string_view text, Literals prefixes);
/// Whether all of `text` fits `pattern`, in which each `*` stands for any run of characters.
bool fits_pattern(std::string_view text, std::string_view pattern);
/// Whether `text` has only letters, digits and `marks`, as an empty one does.
bool is_made_of(std::string_view text, std::string_view marks);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Drops `prefix` from the front of `text` if it is there.
bool consume(std::string_view& text, std::string_view prefix);
bool consume_end(std::string_view& text, std::string_view suffix);
/// Removes and returns the leading characters that pass `test`.
std::string_view take_while(std::string_view& text, bool (*test)(char));
/// Removes and returns what comes before the first of `ends`.
std::string_view take_until(std::string_view& text, std::string_view ends);
/// What follows the last slash or backslash.
std::string_view base_name(std::string_view path);

/// Every piece, empty ones too.
Strings split(std::string_view text, char separator);
/// The non-empty pieces between any of `separators`.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
/// Lines ended by LF, CRLF or CR, without their endings.
Strings lines(std::string_view text);
/// The text before and after the first `separator`; the second is empty if there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text,
                                                  std::string_view separator);

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view gap;
  for (const auto& part : parts) {
    text.append(gap).append(part);
    gap = separator;
  }
  return text;
}

/// For a list of any length in a message: "a, b and 7 more". It names the first item, and the next
/// ones for as long as they fit in `room` characters.
std::string join_briefly(const Strings& items, std::size_t room = 200);

/// A whole string of digits, or nothing if it holds anything else or overflows.
std::optional<std::uint64_t> parse_uint(std::string_view text, int base = 10);

/// Makes outside text safe for a terminal: control characters, direction overrides and invalid
/// UTF-8 become visible escapes. Line breaks are escaped too.
std::string printable(std::string_view text);
/// Safe between tags, and in an attribute in double quotes.
std::string escape_html(std::string_view text);
/// `text` in backquotes, cut short if it is too long to show in a message.
std::string quoted_input(std::string_view text);
/// One word of a POSIX shell command.
std::string posix_quote(std::string_view word);
/// One word for cmd.exe and PowerShell, or for PowerShell alone if the two cannot agree.
std::string windows_quote(std::string_view word);
/// One word of a command that is shown for this machine's user to run.
std::string shell_quote(std::string_view word);
std::string shell_command(const Strings& arguments);
/// "83.1 MB".
std::string human_size(std::uint64_t bytes);
/// "1 file", "2 files".
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace tfget::inline base
