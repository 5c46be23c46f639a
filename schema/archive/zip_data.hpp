#pragma once

#include <optional>

#include "schema/archive/zip.hpp"

// One entry of a zip file, without the central directory.

namespace tfget::inline archive {

inline constexpr std::uint16_t method_stored = 0;
inline constexpr std::uint16_t method_deflate = 8;

/// What a local header says, which only the central directory can confirm. It has no mode.
struct LocalEntry {
  ZipEntry entry;
  std::uint64_t data_offset = 0;
};

/// Nothing unless a header is at `offset`, states its sizes, and has a method that can be read.
std::optional<LocalEntry> read_local_entry(const ByteSource& source, std::uint64_t offset);

/// Decodes the data at `offset`, and holds it to the sizes and the CRC of `entry`.
void extract_data(const ByteSource& source, std::uint64_t offset, const ZipEntry& entry,
                  const ByteSink& sink);

}  // namespace tfget::inline archive
