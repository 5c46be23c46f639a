#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace tfget::inline base {

/// Takes a stream one piece at a time.
using ByteSink = std::function<void(std::string_view)>;

/// Bytes that can be read at any offset: a file, a buffer, or a remote file through ranges.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual std::uint64_t size() const = 0;

  /// Fills `out`. A range that passes the end is an Error, never a short read.
  void read_into(std::uint64_t offset, std::span<char> out) const;
  /// Checks the range before it allocates, so a length read from the input is safe to pass.
  std::string read(std::uint64_t offset, std::uint64_t length) const;
  /// The first `most` bytes, or all if there are fewer.
  std::string read_start(std::uint64_t most) const { return read(0, std::min(size(), most)); }
  /// Passes a range to `sink` in pieces, in constant memory.
  void stream(std::uint64_t offset, std::uint64_t length, const ByteSink& sink) const;
  void stream_all(const ByteSink& sink) const { stream(0, size(), sink); }
  bool holds(std::uint64_t offset, std::uint64_t length) const {
    return offset <= size() && length <= size() - offset;
  }

 private:
  void check_range(std::uint64_t offset, std::uint64_t length) const;
  virtual void read_checked(std::uint64_t offset, std::span<char> out) const = 0;
};

/// Borrows its bytes.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : m_bytes(bytes) {}
  std::uint64_t size() const override { return m_bytes.size(); }

 private:
  void read_checked(std::uint64_t offset, std::span<char> out) const override;
  std::string_view m_bytes;
};

[[noreturn]] void fail_truncated_record();

/// The little-endian integer at `offset`; an Error if `bytes` ends before it does.
template <std::unsigned_integral T>
T little_endian(std::string_view bytes, std::size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
    fail_truncated_record();
  }
  T value = 0;
  for (std::size_t i = sizeof(T); i-- > 0;) {
    value = static_cast<T>(static_cast<std::uint64_t>(value) << 8U |
                           static_cast<unsigned char>(bytes[offset + i]));
  }
  return value;
}

/// Each value in `size` bytes, the lowest first.
std::string to_little_endian(std::size_t size, std::initializer_list<std::uint64_t> values);

inline std::uint16_t le16(std::string_view bytes, std::size_t offset) {
  return little_endian<std::uint16_t>(bytes, offset);
}
inline std::uint32_t le32(std::string_view bytes, std::size_t offset) {
  return little_endian<std::uint32_t>(bytes, offset);
}
inline std::uint64_t le64(std::string_view bytes, std::size_t offset) {
  return little_endian<std::uint64_t>(bytes, offset);
}

}  // namespace tfget::inline base
