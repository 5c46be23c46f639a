#include "schema/model/numeric_version.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {

NumericVersion::NumericVersion(std::uint32_t major, std::uint32_t minor)
    : m_parts{major, minor}, m_text(fmt::format("{}.{}", major, minor)) {}

std::optional<NumericVersion> NumericVersion::try_parse(std::string_view text) {
  NumericVersion version;
  version.m_text = text;
  for (const auto& piece : split(text, '.')) {
    const auto number = parse_uint(piece);
    if (!number || *number > UINT32_MAX) {
      return std::nullopt;
    }
    version.m_parts.push_back(static_cast<std::uint32_t>(*number));
  }
  return version;
}

NumericVersion NumericVersion::parse(std::string_view text) {
  if (auto version = try_parse(trim(text))) {
    return *version;
  }
  fail(ErrorKind::usage, "{} is not a version of numbers and dots, such as 10.1",
       quoted_input(text));
}

std::optional<NumericVersion> NumericVersion::leading(std::string_view text) {
  auto digits = take_while(text, [](char c) { return is_digit(c) || c == '.'; });
  while (digits.ends_with('.')) {
    digits.remove_suffix(1);
  }
  return try_parse(digits);
}

std::optional<NumericVersion> NumericVersion::unpack(std::uint64_t packed,
                                                     std::uint64_t major_unit) {
  return try_parse(
      fmt::format("{}.{}.{}", packed / major_unit, packed % major_unit / 100, packed % 100));
}

std::strong_ordering NumericVersion::operator<=>(const NumericVersion& other) const {
  for (std::size_t i = 0; i < std::max(size(), other.size()); ++i) {
    if ((*this)[i] != other[i]) {
      return (*this)[i] <=> other[i];
    }
  }
  return std::strong_ordering::equal;
}

}  // namespace tfget::inline model
