#include "schema/archive/stream.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline archive {

ByteStream::ByteStream(const ByteSource& source)
    : m_pull([&source, position = std::uint64_t{0}, piece = std::string()]() mutable {
        piece.resize(std::min(256 * limits::kib, source.size() - position));
        source.read_into(position, piece);
        position += piece.size();
        return std::string_view(piece);
      }) {}

std::string_view ByteStream::pull() {
  throw_if_interrupted();
  const std::string_view piece = m_ended ? std::string_view() : m_pull();
  m_ended = piece.empty();
  return piece;
}

std::string_view ByteStream::next(std::size_t most) {
  if (m_ready.empty()) {
    m_ready = pull();
  }
  const std::string_view piece = m_ready.substr(0, most);
  m_ready.remove_prefix(piece.size());
  return piece;
}

std::string_view ByteStream::peek(std::size_t count) {
  if (m_ready.size() < count) {
    std::string held(m_ready);
    while (held.size() < count && !m_ended) {
      held += pull();
    }
    m_held = std::move(held);
    m_ready = m_held;
  }
  return m_ready.substr(0, count);
}

void ByteStream::drain(const ByteSink& sink) {
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    sink(piece);
  }
}

ByteStream::Pull ByteStream::part(std::uint64_t count) {
  return [this, left = count]() mutable {
    const std::string_view piece = left > 0 ? next(left) : std::string_view();
    if (left > 0 && piece.empty()) {
      throw Error(ErrorKind::usage, fmt::format("it is cut short: {} bytes are missing", left),
                  "download it again");
    }
    left -= piece.size();
    return piece;
  };
}

}  // namespace tfget::inline archive
