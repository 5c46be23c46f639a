#include "registry/server/http/send_file.hpp"

#include <sys/sendfile.h>

#include <algorithm>
#include <cerrno>

#include "schema/base/limits.hpp"

namespace tfget::inline server {

std::optional<std::size_t> send_file_part(int socket, const FileBody& body) {
  // Bounded, so that a fast peer does not keep the loop from the others.
  constexpr std::uint64_t most = 2 * limits::mib;
  auto offset = static_cast<off_t>(body.offset);
  const auto sent = ::sendfile(socket, static_cast<int>(body.file->handle()), &offset,
                               std::min(body.length, most));
  if (sent > 0) {
    return static_cast<std::size_t>(sent);
  }
  return sent < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional<std::size_t>(0)
                                                         : std::nullopt;
}

}  // namespace tfget::inline server
