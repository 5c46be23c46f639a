#pragma once

#include <cstdint>

#include "registry/inspect/isa/sets.hpp"

namespace tfget::inline inspect {

/// What an instruction tells of the code around it, apart from its sets.
using Traits = std::uint32_t;
namespace trait {
inline constexpr Traits legacy_vector = 1U << 0U;  ///< SSE in the encoding from before AVX.
inline constexpr Traits vex_vector = 1U << 1U;
inline constexpr Traits vector_math = 1U << 2U;  ///< More than moving, packing or clearing.
inline constexpr Traits asks_cpu = 1U << 3U;
inline constexpr Traits shift_by_cl = 1U << 4U;
inline constexpr Traits bit_scan_reverse = 1U << 5U;
inline constexpr Traits float_multiply = 1U << 6U;
inline constexpr Traits float_add = 1U << 7U;
}  // namespace trait

enum class Encoding : std::uint8_t { legacy, vex, evex, xop };

/// The fields that decide which instruction some bytes are, outside the one-byte opcodes.
struct Opcode {
  Encoding encoding = Encoding::legacy;
  unsigned map = 0;  ///< 1 for 0F, 2 for 0F38, 3 for 0F3A; below 8. XOP's maps count from 0.
  unsigned byte = 0;
  unsigned prefix = 0;  ///< None, 66, F3 or F2.
  unsigned length = 0;  ///< 128, 256 or 512 bits.
  bool wide = false;
  bool on_registers = false;
};

struct OpcodeFacts {
  bool valid = false;
  Sets sets = 0;
  Traits traits = 0;
};

/// Asks Zydis once for each opcode, and remembers. Safe from several threads.
OpcodeFacts facts_of(const Opcode& opcode);

}  // namespace tfget::inline inspect
