#include "client/cache/pool.hpp"

#include <tuple>

#include "schema/base/files.hpp"

namespace tfget::inline cache {
namespace {

/// A file of one disk block saves no more than its name in the pool costs.
constexpr std::uint64_t worth_sharing = 4 * limits::kib;
/// Smaller files are the ones that people edit, and an edit should not show under another name.
constexpr std::uint64_t shared_across_paths = 256 * limits::kib;

std::string object_name(const ManifestFile& file) {
  Sha256 hash;
  hash.update(fmt::format("{} {} {}\n", file.size, file.executable,
                          file.size < shared_across_paths ? file.path : ""));
  // The blocks of a large file have always been computed here; its whole digest may be a claim.
  hash.update(file.blocks.empty() ? file.sha256.bytes() : "");
  for (const Digest& block : file.blocks) {
    hash.update(block.bytes());
  }
  return hash.finish().hex();
}

bool have_same_bytes(const File& left, const File& right) {
  std::string theirs;
  std::uint64_t offset = 0;
  bool same = left.size() == right.size();
  left.stream(0, same ? left.size() : 0, [&](std::string_view piece) {
    theirs.resize(piece.size());
    right.read_into(offset, theirs);
    offset += piece.size();
    same = same && theirs == piece;
  });
  return same;
}

/// An environment with a hard link may have changed `old` in any way, and even put its time back.
bool can_stand_for(const Path& old, const Path& fresh) {
  try {
    return stamp_of(old).value_or(FileStamp()).permissions ==
               stamp_of(fresh).value_or(FileStamp()).permissions &&
           have_same_bytes(File::open(old), File::open(fresh));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    return false;
  }
}

}  // namespace

FilePool::FilePool(Path folder, Path scratch)
    : m_folder(std::move(folder)), m_scratch(std::move(scratch)) {
  make_directories(m_folder);
}

std::optional<FileStamp> FilePool::adopt(const Path& object, const Path& path) {
  // Linked first, so that the file that is compared is the one that is taken.
  const Path link = scratch_name();
  const auto stamp = try_hard_link(object, link) ? stamp_of(link) : std::nullopt;
  if (stamp && stamp->regular && can_stand_for(link, path)) {
    move_path(link, path);
    return stamp;
  }
  discard(link);
  return std::nullopt;
}

void FilePool::replace(const Path& object, const Path& path) {
  const Path link = scratch_name();
  std::ignore = try_hard_link(path, link) && try_move(link, object);
  discard(link);
}

FileStamp FilePool::share(const Path& path, const ManifestFile& file) {
  const auto stamp = stamp_of(path);
  if (!stamp) {
    fail(ErrorKind::failure, "{} vanished from the cache while it was unpacked", path.string());
  }
  if (file.size <= worth_sharing || !m_has_links) {
    return *stamp;
  }
  const Path object = m_folder / object_name(file);
  if (try_hard_link(path, object)) {
    return *stamp;
  }
  if (stamp_of(object)) {
    if (const auto adopted = adopt(object, path)) {
      return *adopted;
    }
    replace(object, path);  // It was edited, or has as many links as a file may have.
  } else {
    m_has_links = false;
  }
  return *stamp;
}

}  // namespace tfget::inline cache
