#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "schema/model/isa.hpp"

namespace tfget::inline host {

/// What an x86 CPU says of itself. Each leaf is EAX, EBX, ECX, EDX, and is zero if it is absent.
struct CpuidLeaves {
  using Leaf = std::array<std::uint32_t, 4>;
  Leaf basic{};      ///< Leaf 1.
  Leaf extended{};   ///< Leaf 7.0.
  Leaf extended1{};  ///< Leaf 7.1.
  Leaf amd{};        ///< Leaf 0x80000001.
  /// XCR0: the registers that the operating system saves. Zero without OSXSAVE.
  std::uint64_t os_state = 0;
};

/// The sets that programs can use: AVX counts only if the system saves its registers.
IsaSet usable_isa(const CpuidLeaves& leaves);

/// Whether programs can use each set that cpu_features is sure of. Windows has no such library.
std::map<std::string, bool> isa_by_library();

struct Cpu {
  std::string name;
  IsaSet isa;
};

/// On x86, from cpu_features, and from CPUID for what that leaves open. Neither goes by
/// /proc/cpuinfo, which describes the real machine, not an emulated one.
/// Elsewhere the result is empty.
Cpu detect_cpu();

}  // namespace tfget::inline host
