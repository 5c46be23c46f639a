#pragma once

#include <atomic>

#include "schema/base/file.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline cache {

/// Makes equal files of different builds one file, with a hard link in each build and one here.
/// Nothing rests on the pool: its files are compared before use, and any may be removed at any
/// time.
class FilePool {
 public:
  /// `scratch` is a folder of the caller's own on the same file system.
  FilePool(Path folder, Path scratch);

  /// Replaces the new file at `path` by an equal one, or else offers it to later builds. Returns
  /// the stamp that the file at `path` had while it was known to be right. Safe from several
  /// threads.
  FileStamp share(const Path& path, const ManifestFile& file);

 private:
  std::optional<FileStamp> adopt(const Path& object, const Path& path);
  void replace(const Path& object, const Path& path);
  Path scratch_name() { return m_scratch / ("link-" + std::to_string(m_names++)); }

  Path m_folder;
  Path m_scratch;
  std::atomic<std::size_t> m_names = 0;
  std::atomic<bool> m_has_links = true;
};

}  // namespace tfget::inline cache
