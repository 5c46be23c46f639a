#include "schema/base/file.hpp"

#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline base {

void fail_on_path(std::string_view action, const Path& path, std::error_code cause) {
  const bool mistaken = action == "read" &&
                        (cause == std::errc::no_such_file_or_directory ||
                         cause == std::errc::is_a_directory || cause == std::errc::not_a_directory);
  throw Error(mistaken ? ErrorKind::usage : ErrorKind::failure,
              fmt::format("cannot {} {}: {}", action, path.string(), cause.message()),
              std::string(remedy_for(cause)));
}

std::optional<FileStamp> stamp_of(const Path& path, Links links) {
  std::error_code problem;
  const auto stamp = stamp_of(path, links, problem);
  if (problem) {
    fail_on_path("examine", path, problem);
  }
  return stamp;
}

std::string read_file(const Path& path, std::uint64_t limit) {
  std::string bytes;
  read_to_end(path, [&](std::string_view piece) {
    bytes += piece;
    if (bytes.size() > limit) {
      fail(ErrorKind::usage, "{} is larger than the limit of {}", path.string(), human_size(limit));
    }
  });
  return bytes;
}

FileLock::FileLock(Path path, const std::function<void()>& on_wait) : m_path(std::move(path)) {
  for (bool waited = false;; throw_if_interrupted()) {
    make_directories(m_path.parent_path());
    const Attempt outcome = attempt();
    if (outcome == Attempt::taken) {
      return;
    }
    if (outcome == Attempt::held) {
      if (!std::exchange(waited, true) && on_wait) {
        on_wait();
      }
      sleep_milliseconds(20);
    }
  }
}

}  // namespace tfget::inline base
