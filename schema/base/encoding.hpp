#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tfget::inline base {

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

std::string to_base64(std::string_view bytes);
/// The URL-safe alphabet without padding, as RECORD files use.
std::string to_base64url(std::string_view bytes);
/// Reads either alphabet, padded or not.
std::optional<std::string> from_base64(std::string_view text);

/// Removes one UTF-8 character from `text`, which must not be empty. Where the bytes are not
/// valid, removes one byte and returns nothing.
std::optional<char32_t> take_code_point(std::string_view& text);
void append_utf8(std::string& text, char32_t code);
bool is_utf8(std::string_view text);

/// Drops the byte-order mark of a text that comes in pieces. If that says UTF-16, it gives UTF-8,
/// with U+FFFD for what is invalid; any other text keeps its bytes.
class TextStream {
 public:
  /// A piece may end in the middle of a character.
  std::string feed(std::string_view piece);
  std::string finish();

 private:
  enum class Form { unknown, bytes, utf16_little, utf16_big };
  void take_mark();
  std::string take_text(bool is_last);

  Form m_form = Form::unknown;
  std::string m_pending;
};

/// A whole text through TextStream, for a file that may hold paths or passwords.
std::string unmarked_text(std::string_view bytes);
/// With U+FFFD for each sequence that is not UTF-8.
std::string with_valid_utf8(std::string_view text);
/// `unmarked_text`, and then `with_valid_utf8`.
std::string decode_text(std::string_view bytes);

}  // namespace tfget::inline base
