#include "schema/base/console.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "schema/base/system.hpp"

namespace tfget::inline base {

bool write_to(Stream stream, std::string_view text) {
  std::FILE* file = stream == Stream::output ? stdout : stderr;
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

bool input_is_pipe() {
  struct stat status{};
  return ::fstat(STDIN_FILENO, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

std::optional<int> terminal_width(Stream stream) {
  const int file = stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO;
  if (::isatty(file) == 0 || environment_value("TERM") == "dumb") {
    return std::nullopt;
  }
  winsize size{};
  return ::ioctl(file, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace tfget::inline base
