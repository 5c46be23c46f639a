#include "schema/base/encoding.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <utf8.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <climits>
#include <iterator>
#include <utility>

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

namespace utf = boost::nowide::utf;

constexpr char32_t replacement_character = 0xfffd;

/// OpenSSL counts in `int`, and base64 is a third longer than its bytes.
int base64_length(std::size_t size) {
  if (size > INT_MAX / 2) {
    fail(ErrorKind::usage, "{} is too much for base64", human_size(size));
  }
  return static_cast<int>(size);
}

unsigned char* unsigned_data(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), text.begin());
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  std::string bytes(text.size() / 2, '\0');
  std::size_t size = 0;
  const int status = OPENSSL_hexstr2buf_ex(unsigned_data(bytes), bytes.size(), &size,
                                           std::string(text).c_str(), '\0');
  // OpenSSL takes a NUL for the end of the text.
  if (status != 1 || size * 2 != text.size()) {
    ERR_clear_error();
    return std::nullopt;
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  const int length = base64_length(bytes.size());
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  EVP_EncodeBlock(unsigned_data(text), reinterpret_cast<const unsigned char*>(bytes.data()),
                  length);
  text.pop_back();  // OpenSSL's NUL.
  return text;
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  text.erase(text.find_last_not_of('=') + 1);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text.substr(0, text.find_last_not_of('=') + 1));
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  const std::size_t count = digits.size();
  // OpenSSL alone would trim white space, and take `=` for a digit.
  const auto is_base64 = [](char c) { return is_alnum(c) || c == '+' || c == '/'; };
  if (count % 4 == 1 || !std::ranges::all_of(digits, is_base64)) {
    return std::nullopt;
  }
  digits.resize((count + 3) / 4 * 4, 'A');  // It takes only whole groups; `A` is zero.
  std::string bytes(digits.size() / 4 * 3, '\0');
  const int length = base64_length(digits.size());
  if (EVP_DecodeBlock(unsigned_data(bytes), unsigned_data(digits), length) < 0) {
    return std::nullopt;
  }
  bytes.resize(count * 3 / 4);
  return bytes;
}

std::optional<char32_t> take_code_point(std::string_view& text) {
  const char* next = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(next, next + text.size());
  const bool is_valid = utf::is_valid_codepoint(code);
  text.remove_prefix(is_valid ? static_cast<std::size_t>(next - text.data()) : 1);
  return is_valid ? std::optional<char32_t>(code) : std::nullopt;
}

void append_utf8(std::string& text, char32_t code) {
  utf::utf_traits<char>::encode(code, std::back_inserter(text));
}

bool is_utf8(std::string_view text) {
  return utf8::is_valid(text);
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
  return utf::convert_string<char>(units.data(), units.data() + units.size());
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
  return utf8::replace_invalid(text);
}

std::string decode_text(std::string_view bytes) {
  return with_valid_utf8(unmarked_text(bytes));
}

}  // namespace tfget::inline base
