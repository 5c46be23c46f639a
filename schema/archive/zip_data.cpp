#include "schema/archive/zip_data.hpp"

#include "schema/archive/inflate.hpp"
#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {

void extract_data(const ByteSource& source, std::uint64_t offset, const ZipEntry& entry,
                  const ByteSink& sink) {
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  const ByteSink checked = [&](std::string_view piece) {
    size += piece.size();
    if (size > entry.size) {
      fail(ErrorKind::integrity, "it inflates past its declared size of {} bytes", entry.size);
    }
    crc = update_crc32(crc, piece);
    sink(piece);
  };
  try {
    if (entry.method == method_stored || entry.compressed_size == 0) {
      source.stream(offset, entry.compressed_size, checked);
    } else {
      Inflater inflater(Inflater::Framing::raw);
      source.stream(offset, entry.compressed_size,
                    [&](std::string_view piece) { inflater.feed(piece, checked); });
      if (!inflater.ended_cleanly()) {
        fail(ErrorKind::integrity, "its compressed data does not end where its header says");
      }
    }
    if (size != entry.size) {
      fail(ErrorKind::integrity, "it holds {} bytes, not the declared {}", size, entry.size);
    }
    if (crc != entry.crc) {
      fail(ErrorKind::integrity, "it is damaged: its CRC is {:08x}, not the declared {:08x}", crc,
           entry.crc);
    }
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::integrity ? error.within(quoted_input(entry.name)) : error;
  }
}

}  // namespace tfget::inline archive
