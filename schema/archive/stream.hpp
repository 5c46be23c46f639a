#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "schema/base/bytes.hpp"

namespace tfget::inline archive {

/// Bytes that are read once, in order, so that an archive inside another needs no file of its own.
/// Each view that it returns lasts until the next call.
class ByteStream {
 public:
  /// Gives the next piece, or an empty one at the end.
  using Pull = std::function<std::string_view()>;

  explicit ByteStream(Pull pull) : m_pull(std::move(pull)) {}
  /// Borrows `source`.
  explicit ByteStream(const ByteSource& source);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  /// Empty only at the end.
  std::string_view next(std::size_t most = std::numeric_limits<std::size_t>::max());
  /// The next `count` bytes, or all that are left, without taking them.
  std::string_view peek(std::size_t count);
  /// Passes on all that is left.
  void drain(const ByteSink& sink);
  /// Gives the next `count` bytes of this stream, and an Error if it ends before them.
  Pull part(std::uint64_t count);

 private:
  std::string_view pull();

  Pull m_pull;
  bool m_ended = false;
  std::string_view m_ready;
  std::string m_held;  ///< Behind `m_ready`, after a `peek` across pieces.
};

}  // namespace tfget::inline archive
