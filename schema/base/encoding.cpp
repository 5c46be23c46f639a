#include "schema/base/encoding.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cstdint>
#include <iterator>
#include <utility>

#include "schema/base/text.hpp"

namespace tfget {
namespace {

namespace utf = boost::locale::utf;

constexpr char32_t replacement_character = 0xfffd;

constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Moves past one character, or past one unit where there is none.
template <class Unit>
utf::code_point take_character(std::basic_string_view<Unit>& text) {
  const Unit* next = text.data();
  const utf::code_point code = utf::utf_traits<Unit>::decode(next, next + text.size());
  text.remove_prefix(utf::is_valid_codepoint(code) ? static_cast<std::size_t>(next - text.data())
                                                   : 1);
  return code;
}

template <class Unit>
std::string valid_utf8(std::basic_string_view<Unit> text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const utf::code_point code = take_character(text);
    append_utf8(valid, utf::is_valid_codepoint(code) ? code : replacement_character);
  }
  return valid;
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    text += digits[byte >> 4U];
    text += digits[byte & 15U];
  }
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) {
    return std::nullopt;
  }
  constexpr unsigned not_a_digit = 0xff;
  static constexpr auto values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(not_a_digit);
    for (std::uint8_t value = 0; value < 16; ++value) {
      table[static_cast<unsigned char>("0123456789abcdef"[value])] = value;
      table[static_cast<unsigned char>("0123456789ABCDEF"[value])] = value;
    }
    return table;
  }();
  std::string bytes(text.size() / 2, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const unsigned high = values[static_cast<unsigned char>(text[2 * i])];
    const unsigned low = values[static_cast<unsigned char>(text[2 * i + 1])];
    if (high == not_a_digit || low == not_a_digit) {
      return std::nullopt;
    }
    bytes[i] = static_cast<char>(high << 4U | low);
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  std::uint32_t buffer = 0;
  unsigned bits = 0;
  for (const unsigned char byte : bytes) {
    buffer = buffer << 8U | byte;
    for (bits += 8; bits >= 6; bits -= 6) {
      text += base64_digits[(buffer >> (bits - 6)) & 63U];
    }
  }
  if (bits > 0) {
    text += base64_digits[(buffer << (6 - bits)) & 63U];
  }
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  text.erase(text.find_last_not_of('=') + 1);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) {
    text.remove_suffix(1);
  }
  std::string bytes;
  std::uint32_t buffer = 0;
  unsigned bits = 0;
  for (const char c : text) {
    const auto digit = base64_digits.find(c == '-' ? '+' : (c == '_' ? '/' : c));
    if (digit == std::string_view::npos) {
      return std::nullopt;
    }
    buffer = buffer << 6U | static_cast<std::uint32_t>(digit);
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>((buffer >> bits) & 0xffU);
    }
  }
  if (bits == 6) {
    return std::nullopt;
  }
  return bytes;
}

std::optional<char32_t> take_code_point(std::string_view& text) {
  const utf::code_point code = take_character(text);
  return utf::is_valid_codepoint(code) ? std::optional<char32_t>(code) : std::nullopt;
}

void append_utf8(std::string& text, char32_t code) {
  utf::utf_traits<char>::encode(code, std::back_inserter(text));
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (static_cast<unsigned char>(text.front()) < 0x80) {
      text.remove_prefix(1);
    } else if (!take_code_point(text)) {
      return false;
    }
  }
  return true;
}

void TextStream::take_mark() {
  std::string_view rest = m_pending;
  if (consume(rest, "\xff\xfe")) {
    m_form = Form::utf16_little;
  } else if (consume(rest, "\xfe\xff")) {
    m_form = Form::utf16_big;
  } else {
    consume(rest, "\xef\xbb\xbf");
    m_form = Form::bytes;
  }
  m_pending.erase(0, m_pending.size() - rest.size());
}

std::string TextStream::take_text(bool is_last) {
  if (m_form == Form::unknown && (is_last || m_pending.size() >= 3)) {
    take_mark();
  }
  if (m_form == Form::unknown || m_form == Form::bytes) {
    return m_form == Form::bytes ? std::exchange(m_pending, {}) : "";
  }
  const std::size_t high = m_form == Form::utf16_big ? 0 : 1;
  std::u16string units(m_pending.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>(static_cast<unsigned char>(m_pending[2 * i + high]) << 8U |
                                     static_cast<unsigned char>(m_pending[2 * i + 1 - high]));
  }
  if (!is_last && !units.empty() && utf::utf_traits<char16_t>::trail_length(units.back()) > 0) {
    units.pop_back();
  }
  m_pending.erase(0, 2 * units.size());
  if (is_last && !std::exchange(m_pending, {}).empty()) {
    units += static_cast<char16_t>(replacement_character);
  }
  return valid_utf8<char16_t>(units);
}

std::string TextStream::feed(std::string_view piece) {
  m_pending += piece;
  return take_text(false);
}

std::string TextStream::finish() {
  return take_text(true);
}

std::string unmarked_text(std::string_view bytes) {
  TextStream stream;
  std::string text = stream.feed(bytes);
  text += stream.finish();
  return text;
}

std::string with_valid_utf8(std::string_view text) {
  return is_utf8(text) ? std::string(text) : valid_utf8(text);
}

std::string decode_text(std::string_view bytes) {
  return with_valid_utf8(unmarked_text(bytes));
}

}  // namespace tfget
