#include "schema/base/boot.hpp"

#include "schema/base/files.hpp"
#include "schema/base/windows/win32.hpp"

// It needs windows.h first.
#include <winternl.h>

namespace tfget::inline base {

const std::string& boot_id() {
  static const std::string id = [] {
    struct {
      std::int64_t started, now, zone_bias;
      std::uint32_t zone, reserved;
      /// How far the clock has been set since, which has moved `started` too.
      std::int64_t started_bias, sleep_bias;
    } times{};
    ::NtQuerySystemInformation(SystemTimeOfDayInformation, &times, sizeof times, nullptr);
    return std::to_string(times.started - times.started_bias);
  }();
  return id;
}

// Only an administrator may flush a volume.
void sync_file_system(const Path& path) {
  for (const Path& file : files_under(path)) {
    ::FlushFileBuffers(open_shared(file, GENERIC_WRITE, OPEN_EXISTING).value);
  }
}

}  // namespace tfget::inline base
