#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/base/file.hpp"
#include "schema/base/files.hpp"

// One stream of bytes as one file, or as FILE.001, FILE.002 and so on.

namespace tfget::inline mirror {

/// A file on FAT32 must be under 4 GiB.
inline constexpr std::uint64_t fat32_part = 4095 * limits::mib;

/// "700M", "4GB", "2GiB" or a number of bytes. Units without an `i` count in thousands.
std::uint64_t parse_part_size(std::string_view text);

/// Nothing takes its name before `commit`, and nothing is overwritten but what a writer of the same
/// file left when it was killed.
class PartWriter {
 public:
  PartWriter(const Path& path, std::optional<std::uint64_t> part_size);
  PartWriter(const PartWriter&) = delete;
  PartWriter& operator=(const PartWriter&) = delete;
  ~PartWriter();

  void write(std::string_view bytes);
  /// Gives the files, in order.
  std::vector<Path> commit();

 private:
  void finish_part();
  Path draft_of(std::size_t index) const;
  /// Removes the drafts, and the parts of a commit that did not finish.
  void take_back() const;

  Path m_path;
  std::optional<std::uint64_t> m_part_size;
  /// Named after the file, so that the next writer finds it.
  Path m_drafts;
  std::optional<FileLock> m_lock;
  std::vector<Path> m_parts;
  std::optional<File> m_file;
};

class PartReader {
 public:
  /// Takes the one file, any of the parts, or their name without a number.
  explicit PartReader(const Path& path);

  /// The next piece, which is valid until the next call; empty at the end.
  std::string_view read();
  std::uint64_t size() const { return m_size; }

  /// The part that would come next; empty if it is one file.
  const Path& next_part() const { return m_next_part; }

 private:
  std::vector<Path> m_parts;
  Path m_next_part;
  std::uint64_t m_size = 0;
  std::size_t m_opened = 0;
  std::optional<File> m_file;
  std::uint64_t m_offset = 0;
  std::string m_piece;
};

}  // namespace tfget::inline mirror
