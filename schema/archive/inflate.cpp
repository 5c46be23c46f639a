#include "schema/archive/inflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <array>

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline archive {

struct Inflater::State {
  inflate_state stream;
  std::array<std::uint8_t, 256 * limits::kib> output;
};

std::uint32_t update_crc32(std::uint32_t crc, std::string_view bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

Inflater::Inflater(Framing framing) : m_state(std::make_unique_for_overwrite<State>()) {
  isal_inflate_init(&m_state->stream);
  m_state->stream.crc_flag = framing == Framing::gzip ? ISAL_GZIP : ISAL_DEFLATE;
}

Inflater::~Inflater() = default;

void Inflater::feed(std::string_view bytes, const ByteSink& sink) {
  auto& [stream, output] = *m_state;
  // ISA-L takes a pointer to mutable bytes, but only reads through it.
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<std::uint32_t>(bytes.size());
  for (bool more = true; more && stream.block_state != ISAL_BLOCK_FINISH;) {
    stream.next_out = output.data();
    stream.avail_out = output.size();
    if (isal_inflate(&stream) != ISAL_DECOMP_OK) {
      fail(ErrorKind::integrity, "its compressed data is damaged");
    }
    sink({reinterpret_cast<const char*>(output.data()), output.size() - stream.avail_out});
    more = stream.avail_out == 0 || stream.avail_in > 0;
  }
  m_surplus = m_surplus || stream.avail_in > 0;
}

bool Inflater::ended_cleanly() const {
  // The decoder reads ahead: whole bytes still in its bit buffer were not part of the stream.
  return m_state->stream.block_state == ISAL_BLOCK_FINISH && !m_surplus &&
         m_state->stream.read_in_length < 8;
}

}  // namespace tfget::inline archive
