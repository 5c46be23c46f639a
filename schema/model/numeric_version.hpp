#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfget::inline model {

/// A version of whole numbers and dots: glibc, a driver, CUDA, cuDNN, Python. Parts compare as
/// integers, so 410.104 is above 410.48, and missing parts count as zero. It prints as it was read.
class NumericVersion {
 public:
  NumericVersion() = default;
  NumericVersion(std::uint32_t major, std::uint32_t minor);
  static std::optional<NumericVersion> try_parse(std::string_view text);
  static NumericVersion parse(std::string_view text);
  /// A version with one part, which stands for any of its minors.
  static NumericVersion of_major(std::uint32_t major) { return parse(std::to_string(major)); }
  /// The version that `text` starts with, ignoring what follows: "3.13.0rc1" gives 3.13.0.
  static std::optional<NumericVersion> leading(std::string_view text);

  /// From one number, as NVIDIA's libraries give it: 7605 is 7.6.5 where a major counts 1000.
  static std::optional<NumericVersion> unpack(std::uint64_t packed, std::uint64_t major_unit);

  /// Zero past the last part.
  std::uint32_t operator[](std::size_t index) const {
    return index < m_parts.size() ? m_parts[index] : 0;
  }
  std::size_t size() const { return m_parts.size(); }
  /// The first two parts.
  NumericVersion major_minor() const { return {(*this)[0], (*this)[1]}; }
  const std::string& str() const { return m_text; }

  std::strong_ordering operator<=>(const NumericVersion& other) const;
  bool operator==(const NumericVersion& other) const { return std::is_eq(*this <=> other); }

 private:
  std::vector<std::uint32_t> m_parts;
  std::string m_text;
};

}  // namespace tfget::inline model
