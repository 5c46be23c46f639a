#include "schema/base/boot.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "schema/base/files.hpp"
#include "schema/base/text.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline base {
namespace {

std::string read_boot_id() {
  try {
    return std::string(trim(read_file("/proc/sys/kernel/random/boot_id", limits::kib)));
  } catch (const Error&) {
    // The minute of the start will do. If it seems to change, files are only checked once more.
    timespec uptime{};
    ::clock_gettime(CLOCK_BOOTTIME, &uptime);
    return std::to_string((current_time() - uptime.tv_sec) / 60);
  }
}

}  // namespace

const std::string& boot_id() {
  static const std::string id = read_boot_id();
  return id;
}

void sync_file_system(const Path& path) {
  const int handle = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (handle < 0 || ::syncfs(handle) != 0) {
    ::sync();
  }
  if (handle >= 0) {
    ::close(handle);
  }
}

}  // namespace tfget::inline base
