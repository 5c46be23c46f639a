#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "schema/base/bytes.hpp"

namespace tfget::inline inspect {

/// Reads small fields of a large file through one buffer. A view lasts until the next call.
class FieldReader {
 public:
  explicit FieldReader(const ByteSource& source, bool big_endian = false,
                       std::size_t buffer_size = 4096);

  std::string_view bytes(std::uint64_t offset, std::size_t length);
  /// An unsigned integer of up to eight bytes.
  std::uint64_t number(std::uint64_t offset, std::size_t width);
  std::uint64_t u16(std::uint64_t offset) { return number(offset, 2); }
  std::uint64_t u32(std::uint64_t offset) { return number(offset, 4); }
  std::uint64_t u64(std::uint64_t offset) { return number(offset, 8); }

  /// The text up to a zero byte; an Error if none comes within `limit` bytes. Names may overlap, so
  /// a small file could list terabytes of them: passing a few times its size is an Error too.
  std::string_view name(std::uint64_t offset, std::size_t limit);

 private:
  const ByteSource& m_source;
  bool m_big_endian;
  std::size_t m_buffer_size;
  std::string m_buffer;
  std::uint64_t m_start = 0;
  std::uint64_t m_name_budget;
};

/// Caps on what a binary's headers may list.
namespace binary_limits {
inline constexpr std::size_t entries = 4096;  ///< Libraries, versions, segments, dynamic tags.
inline constexpr std::size_t sections = 65'536;
inline constexpr std::size_t short_name = 1024;
inline constexpr std::size_t run_path = 65'536;
inline constexpr std::size_t symbol_name = 1'048'576;
}  // namespace binary_limits

/// An Error if `count` things called `what` are more than `limit`.
void check_count(std::uint64_t count, std::uint64_t limit, std::string_view what);

}  // namespace tfget::inline inspect
