#pragma once

#include <windows.h>

#include <bit>
#include <string>
#include <system_error>

#include "schema/base/file.hpp"

// What every file that calls Windows needs.

namespace tfget::inline base {

std::wstring to_wide(std::string_view text);
std::string from_wide(std::wstring_view text);

/// Absolute, in the form that has no limit of length and in which no name means a device. Empty,
/// which no call accepts, if a colon would make it mean a file's hidden stream.
std::wstring system_path(const Path& path);

std::error_code last_error(DWORD code = ::GetLastError());

/// The text that `call(buffer, size)` writes, where it returns the length or the size needed.
template <class Call>
std::wstring text_from(Call call) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) {
      return text.substr(0, length);
    }
    text.resize(std::size_t{length} * 2);
  }
}

inline HANDLE handle_of(SystemHandle handle) {
  return std::bit_cast<HANDLE>(handle);
}

/// Closes a handle at the end of a scope.
struct Handle {
  explicit Handle(HANDLE opened = nullptr) : value(opened) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { reset(); }

  explicit operator bool() const { return value != nullptr && value != INVALID_HANDLE_VALUE; }
  SystemHandle release() { return std::bit_cast<SystemHandle>(std::exchange(value, nullptr)); }
  void reset() {
    if (*this) {
      ::CloseHandle(std::exchange(value, nullptr));
    }
  }
  HANDLE value;
};

/// Others may read, write, rename and delete it meanwhile, as on any other system.
Handle open_shared(const Path& path, DWORD access, DWORD disposition, DWORD flags = 0,
                   SECURITY_ATTRIBUTES* security = nullptr);

/// Writes all of `bytes` at an offset, or at the end if that is all ones.
void write_at(SystemHandle file, const Path& path, std::uint64_t offset, std::string_view bytes);

/// Rights for this user and the system alone, which what is made inside inherits.
class OwnerOnly {
 public:
  OwnerOnly();
  OwnerOnly(const OwnerOnly&) = delete;
  OwnerOnly& operator=(const OwnerOnly&) = delete;
  ~OwnerOnly() { ::LocalFree(attributes.lpSecurityDescriptor); }

  SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
};

}  // namespace tfget::inline base
