#include "schema/base/rewrite.hpp"

#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline base {
namespace {

/// Unlike `real_path`, it follows a link to a file that is not there yet.
Path end_of_links(const Path& path) {
  constexpr int most_links = 40;
  Path end = real_path(path);
  for (int links = 0; is_link(end); ++links) {
    if (links == most_links) {
      fail_on_path("write", path, std::make_error_code(std::errc::too_many_symbolic_link_levels));
    }
    const Path target = link_target(end);
    end = real_path(target.is_absolute() ? target : end.parent_path() / target);
  }
  return end;
}

}  // namespace

void rewrite_file(const Path& path, std::string_view bytes, FileMode mode, OldMode old_mode) {
  const Path target = end_of_links(path);
  std::optional<FileStamp> stamp = stamp_of(target);
  if (!stamp || !stamp->regular) {
    return write_file(target, bytes, mode);
  }
  const Path draft = target.parent_path() / (".tmp-" + random_hex(8));
  try {
    write_file(draft, bytes, old_mode == OldMode::kept ? FileMode::secret : mode);
    const FileStamp fresh = stamp_of(draft).value();
    stamp->mtime_ns = fresh.mtime_ns;
    stamp->permissions = old_mode == OldMode::kept ? stamp->permissions : fresh.permissions;
    copy_attributes(*stamp, stamp->names > 1 ? target : draft);
    if (stamp->names == 1) {
      move_path(draft, target);
      return sync_directory(target.parent_path());
    }
  } catch (...) {
    discard(draft);
    throw;
  }
  // A rename would part it from its other names. Should this fail, the draft has the whole text.
  File file = File::append_to(target);
  file.clear();
  file.write(bytes);
  file.sync();
  file.close();
  discard(draft);
}

}  // namespace tfget::inline base
