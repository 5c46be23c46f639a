#pragma once

#include <cstddef>
#include <cstdint>

#include "registry/inspect/isa/opcodes.hpp"

// An x86 decoder that finds only lengths, jumps and addresses, several times as fast as a full one.
// Which sets an opcode belongs to is left to Zydis, and the tests compare the two on random bytes.

namespace tfget::inline inspect {

enum class Flow : std::uint8_t {
  next,
  padding,
  call,
  jump,
  branch,
  indirect_call,
  indirect_jump,
  stop,  ///< A return or a trap.
  invalid,
};

/// What a 32-bit displacement in a memory operand is added to.
enum class Base : std::uint8_t { none, next_instruction, zero, registers };

enum class MemoryAccess : std::uint8_t { read, write, address };

struct Instruction {
  Sets sets = 0;
  Traits traits = 0;
  std::int32_t displacement = 0;
  /// The distance of a direct call or jump, or a constant of 8 or 32 bits.
  std::int32_t immediate = 0;
  std::uint8_t length = 1;
  std::uint8_t opcode = 0;    ///< 0x0f for any outside the one-byte map.
  bool has_constant = false;  ///< Whether `immediate` is one of 32 bits, and so may be an address.
  Flow flow = Flow::next;
  Base base = Base::none;
  MemoryAccess access = MemoryAccess::read;
};

/// This many bytes must be readable at any instruction, even past the end of the code.
inline constexpr std::size_t decoder_lookahead = 32;

Instruction decode(const char* code, bool is_64_bit);

}  // namespace tfget::inline inspect
