#include "schema/base/secret.hpp"

#include "schema/base/digest.hpp"
#include "schema/base/text.hpp"

namespace tfget {
namespace {

constexpr std::string_view secret_prefix = "tfget_";
/// Fewer digits than this give nothing away, and may be part of a name.
constexpr std::size_t telling_digits = 12;

}  // namespace

std::string new_secret() {
  return std::string(secret_prefix) + random_hex(20);
}

std::string without_secrets(std::string_view text) {
  std::string clean;
  for (auto at = text.find(secret_prefix); at != std::string_view::npos;
       at = text.find(secret_prefix)) {
    clean += text.substr(0, at);
    text.remove_prefix(at + secret_prefix.size());
    const auto digits =
        take_while(text, [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); });
    digits.size() >= telling_digits ? clean.append("TOKEN")
                                    : clean.append(secret_prefix).append(digits);
  }
  return clean.append(text);
}

}  // namespace tfget
