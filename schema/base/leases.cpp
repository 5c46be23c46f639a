#include "schema/base/leases.hpp"

#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline base {

// Each lease is one byte of the empty file. Two names with the same byte only wait for each other.
bool Leases::try_set(const Digest& name, Hold wanted) {
  const std::scoped_lock lock(m_mutex);
  if (!m_handle) {
    m_handle = try_make_directories(m_path.parent_path()) ? no_handle : open();
  }
  const std::uint32_t byte = le32(name.bytes(), 0) >> 1U;
  Hold& present = m_held[byte];
  if (present == wanted || m_handle == no_handle || try_change(byte, present, wanted)) {
    present = wanted;
  }
  return present == wanted;
}

void Leases::share(const Digest& name) {
  while (!try_set(name, Hold::shared)) {
    sleep_milliseconds(5);
  }
}

}  // namespace tfget::inline base
