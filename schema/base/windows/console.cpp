#include "schema/base/console.hpp"

#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {
namespace {

HANDLE standard_handle(Stream stream) {
  return ::GetStdHandle(stream == Stream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

template <class Text, class Write>
bool write_all(Text text, HANDLE stream, Write write) {
  for (DWORD put = 0; !text.empty(); text.remove_prefix(put)) {
    if (write(stream, text.data(), static_cast<DWORD>(text.size()), &put, nullptr) == FALSE) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool write_to(Stream stream, std::string_view text) {
  HANDLE handle = standard_handle(stream);
  DWORD mode = 0;
  // A console would read bytes in its own code page.
  return ::GetConsoleMode(handle, &mode) != FALSE
             ? write_all(std::wstring_view(to_wide(text)), handle, ::WriteConsoleW)
             : write_all(text, handle, ::WriteFile);
}

bool input_is_pipe() {
  return ::GetFileType(::GetStdHandle(STD_INPUT_HANDLE)) == FILE_TYPE_PIPE;
}

std::optional<int> terminal_width(Stream stream) {
  HANDLE handle = standard_handle(stream);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (::GetConsoleMode(handle, &mode) == FALSE ||
      ::SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) == FALSE ||
      ::GetConsoleScreenBufferInfo(handle, &screen) == FALSE) {
    return std::nullopt;
  }
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

}  // namespace tfget::inline base
