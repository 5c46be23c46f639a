#pragma once

#include "registry/inspect/binary/binary.hpp"
#include "registry/inspect/isa/sets.hpp"

// What a binary says of itself.

namespace tfget::inline inspect {

/// The x86-64 level that an ELF note asks for. glibc will not load the file on a lesser CPU.
void add_noted_level(const ByteSource& source, const Binary& binary, Proofs& proofs);

/// The sets that a compiler's command line allows.
Sets sets_of_flags(std::string_view command);

/// Those of `held` that every recorded command line allows. The files built for dispatch have
/// lines of their own, so one line alone shows nothing.
void add_recorded_flags(const ByteSource& source, const Binary& binary, Sets held, Proofs& proofs);

/// Whether the constants of a binary hold any of `texts`, none longer than 64 bytes.
bool mentions_any(const ByteSource& source, const Binary& binary,
                  std::initializer_list<std::string_view> texts);

}  // namespace tfget::inline inspect
