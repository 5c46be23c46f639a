#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "schema/base/file.hpp"

namespace tfget::inline env {

/// How a cached file gets into an environment, in uv's words.
enum class LinkMode {
  clone,  ///< A reflink where the file system has them, and otherwise a copy.
  copy,
  hardlink,
};
/// An empty `text` is `clone`.
LinkMode parse_link_mode(std::string_view text);

/// Writes a file that must not exist yet, in place and with no sync.
void create_file(const Path& path, std::string_view bytes, bool executable = false);

/// Gives an environment its own files. Whatever the cached file's mode, owner and group, each gets
/// those of a file that this run makes there. Safe from several threads.
class Copier {
 public:
  explicit Copier(LinkMode mode = LinkMode::clone) : m_mode(mode) {}

  /// `to` must not exist.
  void copy(const Path& from, const Path& to, bool executable);

 private:
  bool try_link(const Path& from, const Path& to, FileMode mode);
  FileStamp stamp_if_made(const Path& path, FileMode mode);

  /// What fails for one file would fail for all, so the first failure makes this `copy`.
  std::atomic<LinkMode> m_mode;
  std::mutex m_mutex;
  /// By the mode, and by the disk, rights and group of the folder.
  std::map<std::tuple<FileMode, std::uint64_t, unsigned, unsigned>, FileStamp> m_if_made;
};

}  // namespace tfget::inline env
