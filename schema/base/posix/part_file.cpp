#include "schema/base/part_file.hpp"

#include <fcntl.h>

#include <tuple>
#include <utility>

#include "schema/base/limits.hpp"
#include "schema/base/posix/descriptor.hpp"

namespace tfget::inline base {

PartFile::PartFile(Path path, FileMode mode, std::uint64_t offset, std::uint64_t length)
    : m_path(std::move(path)),
      m_handle(::open(m_path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK,
                      mode == FileMode::executable ? 0777 : 0666)),
      m_offset(offset) {
  if (m_handle < 0) {
    fail_on_path("create", m_path, errno_code());
  }
  // One reservation is cheaper than one for each page. Where it fails, the writes will tell.
  if (length >= limits::mib) {
    std::ignore = ::fallocate(descriptor_of(m_handle), 0, static_cast<off_t>(offset),
                              static_cast<off_t>(length));
  }
}

PartFile::~PartFile() {
  const Descriptor closing(descriptor_of(m_handle));
}

void PartFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto put =
        ::pwrite(descriptor_of(m_handle), bytes.data(), bytes.size(), static_cast<off_t>(m_offset));
    if (put >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(put));
      m_offset += static_cast<std::uint64_t>(put);
    } else if (errno != EINTR) {
      fail_on_path("write", m_path, errno_code());
    }
  }
}

void PartFile::close() {
  if (::close(descriptor_of(std::exchange(m_handle, no_handle))) != 0 && errno != EINTR) {
    fail_on_path("write", m_path, errno_code());
  }
}

}  // namespace tfget::inline base
