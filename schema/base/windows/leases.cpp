#include "schema/base/leases.hpp"

#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {

Leases::~Leases() {
  const Handle closing(handle_of(m_handle.value_or(no_handle)));
}

SystemHandle Leases::open() const {
  return open_shared(m_path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS).release();
}

// A lock cannot change its kind, so the present one is let go first.
bool Leases::try_change(std::uint32_t byte, Hold present, Hold wanted) const {
  HANDLE file = handle_of(m_handle.value());
  OVERLAPPED place{};
  place.Offset = byte;
  const auto take = [&](Hold hold, DWORD flags) {
    flags |= hold == Hold::seized ? LOCKFILE_EXCLUSIVE_LOCK : 0U;
    return hold == Hold::none || ::LockFileEx(file, flags, 0, 1, 0, &place) != FALSE ||
           ::GetLastError() != ERROR_LOCK_VIOLATION;
  };
  if (present != Hold::none) {
    ::UnlockFileEx(file, 0, 1, 0, &place);
  }
  if (take(wanted, LOCKFILE_FAIL_IMMEDIATELY)) {
    return true;
  }
  take(present, 0);
  return false;
}

}  // namespace tfget::inline base
