#include "registry/server/api/uploads.hpp"

#include <utility>

#include "schema/base/files.hpp"

namespace tfget {

struct Uploads::Writer {
  std::mutex mutex;
  bool replaced = false;
};

Path Uploads::path_of(const Grant& sender, const BlobId& file) const {
  return folder() /
         fmt::format("{}-{}-{}", Digest::of(sender.name).short_hex(), file.sha256.hex(), file.size);
}

std::uint64_t Uploads::received(const Path& upload) const {
  return stamp_of(upload).value_or(FileStamp()).size;
}

void Uploads::check_room(std::uint64_t size, std::uint64_t offset) const {
  if (const std::uint64_t limit = m_service->options().largest_upload; size > limit) {
    throw HttpError(
        413,
        fmt::format("the file has {} bytes, which is past this server's upload limit of {} bytes",
                    size, limit),
        "its administrator can raise that with --max-upload");
  }
  if (offset < size && size - offset > free_space(m_service->state_folder()).value_or(size)) {
    throw HttpError(
        507, fmt::format("the server's disk has no room for {} more", human_size(size - offset)));
  }
}

std::uint64_t Uploads::append(const Call& call, const BlobId& file, std::uint64_t offset) {
  const Path path = path_of(*call.grant(), file);
  check_room(file.size, offset);
  const auto writer = std::make_shared<Writer>();
  {
    const std::scoped_lock lock(m_mutex);
    std::erase_if(m_writers, [](const auto& entry) { return entry.second.expired(); });
    if (const auto earlier = std::exchange(m_writers[path], writer).lock()) {
      const std::scoped_lock writing(earlier->mutex);
      earlier->replaced = true;
    }
  }
  if (const std::uint64_t held = received(path); held != offset) {
    throw HttpError(409, fmt::format("the upload stands at byte {}, not at {}", held, offset));
  }
  make_directories(folder());
  File partial = File::append_to(path);
  call.stream_body(file.size - offset, "the body, which may hold only the rest of the file,",
                   [&](std::string_view piece) {
                     const std::scoped_lock writing(writer->mutex);
                     if (writer->replaced) {
                       throw HttpError(409, "a later request has taken over this upload");
                     }
                     partial.write(piece);
                   });
  partial.close();
  return partial.size();
}

}  // namespace tfget
