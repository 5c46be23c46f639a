#pragma once

#include <array>
#include <bitset>

#include "registry/inspect/isa/function.hpp"

namespace tfget::inline inspect {

/// Counts of a module's functions, by what they hold.
struct Census {
  /// The code is cut, in order, into this many equal parts.
  static constexpr std::size_t parts = 64;

  struct Users {
    std::uint64_t all = 0;
    std::uint64_t listed = 0;
    std::uint64_t ordinary = 0;
    std::uint64_t example = 0;  ///< The address of one that is listed.
    std::bitset<parts> spread;
  };
  std::array<Users, set_names.size()> users;

  Sets seen = 0;  ///< In anything that decodes, which may be data.
  std::uint64_t functions = 0;
  std::uint64_t asking_cpu = 0;
  /// With vector code, all of it in the encoding from before AVX.
  std::uint64_t legacy = 0;
  std::uint64_t legacy_ordinary = 0;
  std::bitset<parts> legacy_spread;
  // Each does by older means what a compiler that was allowed a set would have done with that.
  std::uint64_t without_bmi2 = 0;
  std::uint64_t without_lzcnt = 0;
  std::uint64_t without_fma = 0;

  const Users& of(std::string_view set) const;
  /// The sets that functions use beyond doubt.
  Sets held() const;
};

/// Decodes all the code, on every core. A function is ordinary if it makes calls and uses vector
/// registers only to copy or clear memory: nobody builds such code twice to make it faster.
Census take_census(const Code& code);

}  // namespace tfget::inline inspect
