#include "schema/base/bytes.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline base {

void ByteSource::check_range(std::uint64_t offset, std::uint64_t length) const {
  if (!holds(offset, length)) {
    fail(ErrorKind::usage, "it is cut short: {} bytes are wanted at offset {}, and it ends at {}",
         length, offset, size());
  }
}

void ByteSource::read_into(std::uint64_t offset, std::span<char> out) const {
  check_range(offset, out.size());
  if (!out.empty()) {
    read_checked(offset, out);
  }
}

std::string ByteSource::read(std::uint64_t offset, std::uint64_t length) const {
  check_range(offset, length);
  std::string bytes(length, '\0');
  read_into(offset, bytes);
  return bytes;
}

void ByteSource::stream(std::uint64_t offset, std::uint64_t length, const ByteSink& sink) const {
  check_range(offset, length);
  std::string buffer(std::min(length, 256 * limits::kib), '\0');
  while (length > 0) {
    throw_if_interrupted();
    const auto piece = std::min<std::uint64_t>(length, buffer.size());
    read_checked(offset, {buffer.data(), piece});
    sink({buffer.data(), piece});
    offset += piece;
    length -= piece;
  }
}

void MemorySource::read_checked(std::uint64_t offset, std::span<char> out) const {
  m_bytes.copy(out.data(), out.size(), offset);
}

std::string to_little_endian(std::size_t size, std::initializer_list<std::uint64_t> values) {
  std::string bytes;
  for (const std::uint64_t value : values) {
    for (std::size_t i = 0; i < size; ++i) {
      bytes += static_cast<char>(value >> (8 * i));
    }
  }
  return bytes;
}

void fail_truncated_record() {
  fail(ErrorKind::usage, "one of its records is cut short");
}

}  // namespace tfget::inline base
