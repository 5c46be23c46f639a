#pragma once

#include <span>
#include <vector>

#include "registry/inspect/isa/code_map.hpp"
#include "registry/inspect/isa/opcodes.hpp"

// What a census needs of 64-bit functions, several times as fast as decoding each instruction.

namespace tfget::inline inspect {

struct Skim {
  /// Whether it is listed, and is valid instructions that end just where it does. If not, the rest
  /// says nothing.
  bool whole = false;
  bool calls = false;
  Traits traits = 0;
  Sets sets = 0;
};

/// One for each of `ranges`. `code` holds them from the first one's address, and the decoder's
/// lookahead after them. Safe from several threads.
std::vector<Skim> skim_functions(std::span<const CodeRange> ranges, const char* code);

}  // namespace tfget::inline inspect
