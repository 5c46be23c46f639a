#include "schema/base/leases.hpp"

#include <fcntl.h>

#include "schema/base/posix/descriptor.hpp"

namespace tfget::inline base {

Leases::~Leases() {
  const Descriptor closing(descriptor_of(m_handle.value_or(no_handle)));
}

SystemHandle Leases::open() const {
  return ::open(m_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
}

bool Leases::try_change(std::uint32_t byte, Hold /*present*/, Hold wanted) const {
  constexpr int set_for_open_file = 37;  // F_OFD_SETLK, which old headers lack.
  struct flock range{};
  range.l_type = static_cast<short>(
      wanted == Hold::none ? F_UNLCK : (wanted == Hold::shared ? F_RDLCK : F_WRLCK));
  range.l_whence = SEEK_SET;
  range.l_start = byte;
  range.l_len = 1;
  const int file = descriptor_of(m_handle.value());
  // Before Linux 3.15 a lock is the process's, which is enough for a command with one cache.
  return ::fcntl(file, set_for_open_file, &range) == 0 ||
         (errno == EINVAL && ::fcntl(file, F_SETLK, &range) == 0) ||
         (errno != EAGAIN && errno != EACCES);
}

}  // namespace tfget::inline base
