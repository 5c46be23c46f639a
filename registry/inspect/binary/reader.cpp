#include "registry/inspect/binary/reader.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline inspect {

FieldReader::FieldReader(const ByteSource& source, bool big_endian, std::size_t buffer_size)
    : m_source(source),
      m_big_endian(big_endian),
      m_buffer_size(buffer_size),
      m_name_budget(4 * source.size() + limits::mib) {}

std::string_view FieldReader::bytes(std::uint64_t offset, std::size_t length) {
  if (offset < m_start || offset - m_start > m_buffer.size() ||
      length > m_buffer.size() - (offset - m_start)) {
    if (!m_source.holds(offset, length)) {
      m_source.read(offset, length);  // Throws, with both sizes.
    }
    m_buffer.resize(
        std::min<std::uint64_t>(std::max(length, m_buffer_size), m_source.size() - offset));
    m_source.read_into(offset, m_buffer);
    m_start = offset;
  }
  return std::string_view(m_buffer).substr(offset - m_start, length);
}

std::uint64_t FieldReader::number(std::uint64_t offset, std::size_t width) {
  const std::string_view field = bytes(offset, width);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < width; ++i) {
    value = value << 8U | static_cast<unsigned char>(field[m_big_endian ? i : width - 1 - i]);
  }
  return value;
}

std::string_view FieldReader::name(std::uint64_t offset, std::size_t limit) {
  bytes(offset, 1);
  const auto most = std::min<std::uint64_t>(limit + 1, m_source.size() - offset);
  for (std::uint64_t length = 128;; length *= 4) {
    const std::string_view text = bytes(offset, std::min(length, most));
    if (const auto end = text.find('\0'); end != std::string_view::npos) {
      if (end > m_name_budget) {
        fail(ErrorKind::usage, "its names add up to far more than its size");
      }
      m_name_budget -= end;
      return text.substr(0, end);
    }
    if (length >= most) {
      fail(ErrorKind::usage, "the name at offset {} does not end within {} bytes", offset,
           most - 1);
    }
  }
}

void check_count(std::uint64_t count, std::uint64_t limit, std::string_view what) {
  if (count > limit) {
    fail(ErrorKind::usage, "it lists {} {}, and the limit is {}", count, what, limit);
  }
}

}  // namespace tfget::inline inspect
