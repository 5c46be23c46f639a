#include "registry/server/simple/soundness.hpp"

#include "registry/net/arrival.hpp"
#include "schema/archive/inflate.hpp"
#include "schema/archive/zip.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {

bool is_sound_archive(const ByteSource& file) {
  constexpr std::uint64_t telling = 4096;
  const std::string start = file.read_start(telling);
  try {
    if (start.starts_with("PK")) {
      return !Zip(file).entries().empty();
    }
    if (start.starts_with("\x1f\x8b")) {
      std::string inner;
      Inflater(Inflater::Framing::gzip).feed(start, [&](std::string_view piece) {
        inner += piece.substr(0, telling - inner.size());
      });
      return is_archive_start(inner);
    }
  } catch (const Error&) {
    throw_if_interrupted();
    return false;
  }
  return is_archive_start(start);
}

}  // namespace tfget::inline server
