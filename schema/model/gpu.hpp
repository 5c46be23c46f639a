#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace tfget::inline model {

/// A GPU's generation, such as 6.1.
struct ComputeCapability {
  int major = 0;
  int minor = 0;

  /// "6.1", "61", "sm_61" or "compute_61".
  static ComputeCapability parse(std::string_view text);
  std::string str() const;
  auto operator<=>(const ComputeCapability&) const = default;
};

/// What a cubin or PTX was compiled for: "9.0", "9.0a" (that GPU only) or "10.0f" (its family).
struct GpuTarget {
  ComputeCapability cc;
  char suffix = '\0';

  /// Takes the spellings that ComputeCapability does, with an optional suffix.
  static std::optional<GpuTarget> try_parse(std::string_view text);
  static GpuTarget parse(std::string_view text);
  std::string str() const;
  auto operator<=>(const GpuTarget&) const = default;
};

}  // namespace tfget::inline model
