#pragma once

#include "schema/base/file.hpp"

namespace tfget::inline base {

/// Writes one stretch of a file, while other threads may write other stretches.
class PartFile {
 public:
  /// Makes the file if it is not there, and never follows a link.
  PartFile(Path path, FileMode mode, std::uint64_t offset, std::uint64_t length);
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile();

  void write(std::string_view bytes);
  /// Reports the write errors that some file systems hold back until now.
  void close();

 private:
  Path m_path;
  SystemHandle m_handle;
  std::uint64_t m_offset;
};

}  // namespace tfget::inline base
