#include "registry/server/api/uploads.hpp"

#include <utility>

#include "registry/server/api/pieces.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline server {
namespace {

std::string upload_name(const Grant& sender, const BlobId& file) {
  return fmt::format("{}-{}-{}", Digest::of(sender.name).short_hex(), file.sha256.hex(), file.size);
}

void expect_offset(std::uint64_t held, std::uint64_t offset) {
  if (held != offset) {
    throw HttpError(409,
                    fmt::format("the upload must continue at byte {}, not at {}", held, offset));
  }
}

}  // namespace

struct Uploads::Writer {
  std::mutex mutex;
  bool replaced = false;
};

std::uint64_t Uploads::received(const Grant& sender, const BlobId& file) const {
  const auto tree = m_service->tree();
  const std::string name = upload_name(sender, file);
  return tree->bucket() != nullptr ? UploadPieces(*tree, name).size()
                                   : stamp_of(folder() / name).value_or(FileStamp()).size;
}

void Uploads::copy_out(const Grant& sender, const BlobId& file, const Path& to) const {
  const auto tree = m_service->tree();
  const std::string name = upload_name(sender, file);
  tree->bucket() != nullptr ? UploadPieces(*tree, name).join(to)
                            : link_or_copy(folder() / name, to);
}

void Uploads::remove(const Grant& sender, const BlobId& file) const {
  const auto tree = m_service->tree();
  const std::string name = upload_name(sender, file);
  tree->bucket() != nullptr ? UploadPieces(*tree, name).remove() : discard(folder() / name);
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

std::uint64_t Uploads::append(const ServerRequest& request, const BlobId& file,
                              std::uint64_t offset) {
  check_room(file.size, offset);
  const auto feed = [&](const ByteSink& sink) {
    request.stream_body(file.size - offset, "the body, which may hold only the rest of the file,",
                        sink);
  };
  const auto tree = m_service->tree();
  const std::string name = upload_name(*request.grant(), file);
  if (tree->bucket() == nullptr) {
    return append_to_file(folder() / name, offset, feed);
  }
  UploadPieces pieces(*tree, name);
  expect_offset(pieces.size(), offset);
  pieces.append(feed);
  return pieces.size();
}

std::uint64_t Uploads::append_to_file(const Path& path, std::uint64_t offset,
                                      const std::function<void(const ByteSink&)>& feed) {
  // An earlier call that is still open is ended, since its sender has given it up.
  const auto writer = std::make_shared<Writer>();
  {
    const std::scoped_lock lock(m_mutex);
    std::erase_if(m_writers, [](const auto& entry) { return entry.second.expired(); });
    if (const auto earlier = std::exchange(m_writers[path], writer).lock()) {
      const std::scoped_lock writing(earlier->mutex);
      earlier->replaced = true;
    }
  }
  expect_offset(stamp_of(path).value_or(FileStamp()).size, offset);
  make_directories(folder());
  File partial = File::append_to(path);
  feed([&](std::string_view piece) {
    const std::scoped_lock writing(writer->mutex);
    if (writer->replaced) {
      throw HttpError(409, "a later request has taken over this upload");
    }
    partial.write(piece);
  });
  partial.close();
  return partial.size();
}

}  // namespace tfget::inline server
