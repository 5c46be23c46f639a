#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "schema/base/bytes.hpp"

namespace tfget::inline archive {

std::uint32_t update_crc32(std::uint32_t crc, std::string_view bytes);

/// Decodes one deflate stream in pieces. A sink that throws stops it, which is how callers bound
/// the output.
class Inflater {
 public:
  enum class Framing { raw, gzip };
  explicit Inflater(Framing framing);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  void feed(std::string_view bytes, const ByteSink& sink);
  /// Whether the stream has ended, with no bytes left over.
  bool ended_cleanly() const;

 private:
  struct State;
  std::unique_ptr<State> m_state;
  bool m_surplus = false;
};

}  // namespace tfget::inline archive
