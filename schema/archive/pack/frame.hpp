#pragma once

#include <functional>
#include <memory>
#include <string>

#include "schema/base/bytes.hpp"
#include "schema/base/limits.hpp"

// Single zstd frames, in bounded memory.

struct ZSTD_DCtx_s;

namespace tfget::inline archive {

/// Gives a whole stream to a sink.
using Producer = std::function<void(const ByteSink&)>;

/// How far back a frame may refer, and so the memory that decoding it takes.
inline constexpr std::uint64_t frame_window = 32 * limits::mib;

/// Compresses the `size` bytes of `content` into one frame. The same bytes give the same frame.
void encode_frame(std::uint64_t size, const Producer& content, const ByteSink& sink);

/// Keeps its memory from one frame to the next.
class FrameDecoder {
 public:
  FrameDecoder();

  /// An integrity Error unless `frame` is one whole frame of `size` bytes. `sink` never gets more.
  void decode(std::uint64_t size, const Producer& frame, const ByteSink& sink);

 private:
  /// Returns whether the frame has ended.
  bool feed(std::string_view bytes, const ByteSink& sink);

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> m_context;
  std::string m_output;
};

}  // namespace tfget::inline archive
