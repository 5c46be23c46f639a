#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "registry/inspect/binary/binary.hpp"

namespace tfget::inline inspect {

/// A function that the unwind table lists, or the stretch between two.
struct CodeRange {
  std::uint64_t address = 0;
  std::uint32_t size = 0;
  bool listed = false;

  std::uint64_t end() const { return address + size; }
};

/// Where a module's code is. Stripping does not change it, as exceptions need the unwind table.
class CodeMap {
 public:
  CodeMap(const ByteSource& source, const Binary& binary);

  /// In order of address, without overlaps, each inside one segment and at most `longest` long.
  const std::vector<CodeRange>& ranges() const { return m_ranges; }
  const CodeRange* range_at(std::uint64_t address) const;
  /// The bytes in all ranges.
  std::uint64_t size() const { return m_size; }

  /// Neighbouring ranges that one read can fetch.
  struct Batch {
    std::span<const CodeRange> ranges;
    std::uint64_t position = 0;  ///< The bytes of code before it.
  };
  std::vector<Batch> batches() const;

  static constexpr std::uint32_t longest = 1U << 20U;

 private:
  void add(std::uint64_t from, std::uint64_t to, bool listed);

  const Binary& m_binary;
  std::vector<CodeRange> m_ranges;
  std::uint64_t m_size = 0;
};

}  // namespace tfget::inline inspect
