#pragma once

#include <atomic>
#include <deque>
#include <set>
#include <thread>

#include "schema/archive/arriving_file.hpp"
#include "schema/archive/unpack.hpp"
#include "schema/archive/zip_data.hpp"

namespace tfget::inline archive {

/// Unpacks a zip by its local headers while it downloads, as a guess at what `unpack_zip` will do.
/// It decides nothing and reports nothing: it stops at whatever it cannot read, and after any
/// failure it takes back all it wrote. The bytes are not verified yet, so until `finish` it writes
/// no more than a small multiple of what has arrived.
class EarlyUnpack {
 public:
  /// `folder` must be missing or empty.
  EarlyUnpack(Path download, Path folder, Hashing hashing);
  EarlyUnpack(const EarlyUnpack&) = delete;
  EarlyUnpack& operator=(const EarlyUnpack&) = delete;
  ~EarlyUnpack();

  const Path& folder() const { return m_folder; }

  /// As ArrivingFile::grow_to, from one thread. The work begins once there is enough to pay for it.
  void grow_to(std::uint64_t size);
  /// For when the download has passed its digest and the strict checks. Waits for the work, and
  /// gives all that the folder holds.
  std::vector<EarlyFile> finish();

 private:
  void start();
  void scan();
  void work();
  std::optional<LocalEntry> next_entry();
  void make_parents(std::string_view path);
  /// Counts bytes that are about to be written, and waits until the download has earned them.
  void spend(std::uint64_t bytes);

  ArrivingFile m_source;
  Path m_folder;
  Hashing m_hashing;
  std::atomic<std::uint64_t> m_spent = 0;
  std::set<std::string, std::less<>> m_folders;

  std::mutex m_mutex;
  std::condition_variable m_queued;
  std::deque<LocalEntry> m_queue;
  bool m_scanned = false;
  std::vector<EarlyFile> m_files;

  std::vector<std::jthread> m_threads;
};

}  // namespace tfget::inline archive
