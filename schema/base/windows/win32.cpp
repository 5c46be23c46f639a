#include "schema/base/windows/win32.hpp"

#include <sddl.h>

#include <algorithm>
#include <array>

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline base {
namespace {

/// MinGW's own gives its messages in the ANSI code page.
class Win32Category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "win32"; }

  std::string message(int code) const override {
    std::array<wchar_t, 1024> buffer{};
    ::FormatMessageW(
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
        nullptr, static_cast<DWORD>(code), 0, buffer.data(), buffer.size(), nullptr);
    const std::string text = from_wide(buffer.data());
    return text.empty() ? fmt::format("Windows error {}", code)
                        : text.substr(0, text.find_last_not_of(". \r\n") + 1);
  }

  std::error_condition default_error_condition(int code) const noexcept override {
    switch (code) {
      case ERROR_FILE_NOT_FOUND:
      case ERROR_PATH_NOT_FOUND:
      case ERROR_INVALID_NAME:
      case ERROR_INVALID_DRIVE:
      case ERROR_BAD_PATHNAME:
      case ERROR_DIRECTORY:
        return std::errc::no_such_file_or_directory;
      case ERROR_NOT_SAME_DEVICE:
        return std::errc::cross_device_link;
      default:
        return {code, *this};
    }
  }
};

}  // namespace

std::wstring to_wide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  const int length = ::MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size);
  wide.resize(static_cast<std::size_t>(length));
  return wide;
}

std::string from_wide(std::wstring_view text) {
  std::string narrow(text.size() * 3, '\0');
  narrow.resize(static_cast<std::size_t>(
      ::WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), narrow.data(),
                            static_cast<int>(narrow.size()), nullptr, nullptr)));
  return narrow;
}

std::wstring system_path(const Path& path) {
  const std::string whole = absolute_path(path).lexically_normal().native();
  if (path.empty() || whole.find(':', 2) != std::string::npos) {
    return {};
  }
  if (whole.starts_with(R"(\\.\)")) {
    return to_wide(whole);  // A pipe.
  }
  return to_wide(whole.starts_with('\\') ? R"(\\?\UNC)" + whole.substr(1) : R"(\\?\)" + whole);
}

std::error_code last_error(DWORD code) {
  static const Win32Category category;
  return {static_cast<int>(code), category};
}

Handle open_shared(const Path& path, DWORD access, DWORD disposition, DWORD flags,
                   SECURITY_ATTRIBUTES* security) {
  return Handle(::CreateFileW(system_path(path).c_str(), access,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, security,
                              disposition, flags, nullptr));
}

void write_at(SystemHandle file, const Path& path, std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    DWORD put = 0;
    if (::WriteFile(handle_of(file), bytes.data(),
                    static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 16 * limits::mib)), &put,
                    &place) == FALSE) {
      fail_on_path("write", path, last_error());
    }
    bytes.remove_prefix(put);
    offset += offset == UINT64_MAX ? 0 : put;
  }
}

OwnerOnly::OwnerOnly() {
  Handle token;
  struct {
    TOKEN_USER user;
    std::array<char, SECURITY_MAX_SID_SIZE> room;
  } owner{};
  DWORD size = 0;
  wchar_t* id = nullptr;
  if (::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &token.value) != FALSE &&
      ::GetTokenInformation(token.value, TokenUser, &owner, sizeof owner, &size) != FALSE &&
      ::ConvertSidToStringSidW(owner.user.User.Sid, &id) != FALSE) {
    const std::wstring rules = L"D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;" + std::wstring(id) + L")";
    ::LocalFree(id);
    ::ConvertStringSecurityDescriptorToSecurityDescriptorW(
        rules.c_str(), SDDL_REVISION_1, &attributes.lpSecurityDescriptor, nullptr);
  }
  if (attributes.lpSecurityDescriptor == nullptr) {
    fail(ErrorKind::failure, "cannot restrict a file to the current user: {}",
         last_error().message());
  }
}

}  // namespace tfget::inline base
