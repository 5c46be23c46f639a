#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/base/bytes.hpp"

namespace tfget::inline archive {

struct ZipEntry {
  std::string name;
  std::uint64_t header_offset = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  std::uint16_t method = 0;
  std::uint16_t flags = 0;
  std::uint16_t unix_mode = 0;

  bool is_folder() const { return name.ends_with('/'); }
  bool is_link() const { return (unix_mode & 0170000U) == 0120000U; }
  bool is_executable() const { return (unix_mode & 0111U) != 0; }
};

/// A strict zip reader. Tools that read the central directory and tools that stream the local
/// headers must see the same files, so an archive on which they could differ is refused. ZIP64 and
/// data descriptors are ordinary.
///
/// A malformed archive is a usage Error; data that fails its size or CRC is an integrity Error.
class Zip {
 public:
  /// Reads only the central directory, which is cheap for a remote file. Borrows `source`.
  explicit Zip(const ByteSource& source);

  /// In the order of their data.
  const std::vector<ZipEntry>& entries() const { return m_entries; }

  /// Checks that each local header agrees with the directory, and that the entries fill the file
  /// with no gap and no overlap.
  void check_layout() const;

  /// Stops as soon as the data passes its declared size. Safe from several threads.
  void extract(const ZipEntry& entry, const ByteSink& sink) const;
  std::string read(const ZipEntry& entry, std::uint64_t limit) const;

 private:
  std::uint64_t data_offset(const ZipEntry& entry) const;

  const ByteSource* m_source;
  std::vector<ZipEntry> m_entries;
  std::uint64_t m_directory_offset = 0;
};

}  // namespace tfget::inline archive
