#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfget::inline model {

/// A PEP 440 version. 1.12 equals 1.12.0.
struct Version {
  enum class Phase { alpha, beta, candidate };
  using Pre = std::pair<Phase, std::uint64_t>;

  std::uint64_t epoch = 0;
  std::vector<std::uint64_t> release;
  std::optional<Pre> pre;
  std::optional<std::uint64_t> post;
  std::optional<std::uint64_t> dev;
  std::vector<std::string> local;

  static std::optional<Version> try_parse(std::string_view text);
  static Version parse(std::string_view text);

  /// The normal spelling.
  std::string str() const;
  bool is_prerelease() const { return pre || dev; }
  Version without_local() const;
  /// Zero past the last part of the release.
  std::uint64_t part(std::size_t index) const {
    return index < release.size() ? release[index] : 0;
  }

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace tfget::inline model
