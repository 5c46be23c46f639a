#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "schema/base/file.hpp"

namespace tfget::inline archive {

/// A file that another thread is still writing. A read waits for its bytes, and is an Error if the
/// file ends short of them or is abandoned. Safe from several threads.
class ArrivingFile final : public ByteSource {
 public:
  explicit ArrivingFile(Path path) : m_path(std::move(path)) {}

  /// It now holds `size` bytes. Fewer than before abandon it: what was read is no longer its
  /// content.
  void grow_to(std::uint64_t size);
  /// No more will come.
  void complete();
  void abandon();
  bool is_abandoned() const;

  /// Returns once it holds `size` bytes or is complete.
  void wait_for(std::uint64_t size) const;
  /// The most that it may come to hold.
  std::uint64_t size() const override;

 private:
  void read_checked(std::uint64_t offset, std::span<char> out) const override;
  /// An open file, which has the size that it was opened with.
  std::shared_ptr<const File> opened_with(std::uint64_t size) const;

  Path m_path;
  mutable std::mutex m_mutex;
  mutable std::condition_variable m_changed;
  mutable std::shared_ptr<const File> m_file;
  std::uint64_t m_arrived = 0;
  bool m_complete = false;
  bool m_abandoned = false;
};

}  // namespace tfget::inline archive
