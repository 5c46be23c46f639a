#include "schema/archive/pack/frame.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <bit>
#include <new>

#include "schema/base/error.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline archive {
namespace {

/// Brings TensorFlow's GPU wheels well under three quarters of their size.
constexpr int level = 10;
constexpr int window_log = std::countr_zero(frame_window);
constexpr std::string_view frame_magic = "\x28\xb5\x2f\xfd";
/// Small enough to stay in the core's own cache while it is hashed and written.
constexpr std::size_t output_size = 256 * limits::kib;

std::size_t checked(std::size_t result, ErrorKind kind = ErrorKind::failure) {
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
    throw std::bad_alloc();
  }
  if (ZSTD_isError(result) != 0) {
    fail(kind, "zstd reports: {}", ZSTD_getErrorName(result));
  }
  return result;
}

}  // namespace

void encode_frame(std::uint64_t size, const Producer& content, const ByteSink& sink) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level));
  checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, window_log));
  // GPU code repeats, megabytes apart, for each architecture.
  checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1));
  // In so wide a window each match is a cache miss for the decoder, which a short one does not
  // repay.
  checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7));
  checked(ZSTD_CCtx_setPledgedSrcSize(context.get(), size));
  std::string buffer(output_size, '\0');
  const auto compress = [&](ZSTD_inBuffer& input, ZSTD_EndDirective directive) {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    const auto left = checked(ZSTD_compressStream2(context.get(), &output, &input, directive));
    sink({buffer.data(), output.pos});
    return left;
  };
  content([&](std::string_view bytes) {
    for (ZSTD_inBuffer input{bytes.data(), bytes.size(), 0}; input.pos < input.size;) {
      compress(input, ZSTD_e_continue);
    }
  });
  for (ZSTD_inBuffer none{}; compress(none, ZSTD_e_end) > 0;) {
  }
}

FrameDecoder::FrameDecoder()
    : m_context(ZSTD_createDCtx(), ZSTD_freeDCtx), m_output(output_size, '\0') {
  if (!m_context) {
    throw std::bad_alloc();
  }
  checked(ZSTD_DCtx_setParameter(m_context.get(), ZSTD_d_windowLogMax, window_log));
}

bool FrameDecoder::feed(std::string_view bytes, const ByteSink& sink) {
  for (ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};;) {
    throw_if_interrupted();
    ZSTD_outBuffer output{m_output.data(), m_output.size(), 0};
    const bool ended =
        checked(ZSTD_decompressStream(m_context.get(), &output, &input), ErrorKind::integrity) == 0;
    sink({m_output.data(), output.pos});
    if (ended && input.pos < input.size) {
      fail(ErrorKind::integrity, "bytes follow the end of a zstd frame");
    }
    if (ended || (input.pos == input.size && output.pos < output.size)) {
      return ended;
    }
  }
}

void FrameDecoder::decode(std::uint64_t size, const Producer& frame, const ByteSink& sink) {
  checked(ZSTD_DCtx_reset(m_context.get(), ZSTD_reset_session_only));
  std::uint64_t left = size;
  const ByteSink counting = [&](std::string_view bytes) {
    if (bytes.size() > left) {
      fail(ErrorKind::integrity, "a zstd frame holds more than its {} bytes", size);
    }
    left -= bytes.size();
    sink(bytes);
  };
  // zstd would also take frames of its early versions, whose decoders ignore the window's limit.
  std::string_view magic = frame_magic;
  bool ended = false;
  frame([&](std::string_view bytes) {
    const std::string_view start = bytes.substr(0, magic.size());
    if (!magic.starts_with(start) || (ended && !bytes.empty())) {
      fail(ErrorKind::integrity, "it holds bytes that are not of a zstd frame");
    }
    magic.remove_prefix(start.size());
    ended = bytes.empty() ? ended : feed(bytes, counting);
  });
  if (!ended || left > 0) {
    fail(ErrorKind::integrity, "a zstd frame is cut short of its {} bytes", size);
  }
}

}  // namespace tfget::inline archive
