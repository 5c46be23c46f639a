#pragma once

#include <map>
#include <mutex>
#include <string>

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// Files on their way in: in the state folder, or in the bucket if there is one. Each is named by
/// its sender, its digest and its size, so a sender can always find where to go on, and a whole one
/// cannot grow.
class Uploads {
 public:
  explicit Uploads(Service& service) : m_service(&service) {}

  Path folder() const { return m_service->state_folder() / "uploads"; }
  /// A 413 past the limit, and a 507 if the disk lacks room for the bytes after `offset`.
  void check_room(std::uint64_t size, std::uint64_t offset) const;
  std::uint64_t received(const Grant& sender, const BlobId& file) const;
  /// Makes the file `to`, which is not to be changed.
  void copy_out(const Grant& sender, const BlobId& file, const Path& to) const;
  void remove(const Grant& sender, const BlobId& file) const;

  /// Adds the call's body, and keeps what came if it breaks off. A 409 unless `offset` is where the
  /// upload stands. An earlier call that is still open does no harm.
  std::uint64_t append(const ServerRequest& request, const BlobId& file, std::uint64_t offset);

 private:
  std::uint64_t append_to_file(const Path& path, std::uint64_t offset,
                               const std::function<void(const ByteSink&)>& feed);

  Service* m_service;
  std::mutex m_mutex;
  struct Writer;
  std::map<Path, std::weak_ptr<Writer>> m_writers;
};

}  // namespace tfget::inline server
