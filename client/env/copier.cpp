#include "client/env/copier.hpp"

#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline env {
namespace {

/// On Windows a link has the rights of the cached file, and those in a profile are its user's
/// alone.
bool would_shut_others_out(const Path& from, const Path& to) {
  static const Path profile = real_path(home_folder());
  return on_windows && is_within(from, profile) && !is_within(to, profile);
}

}  // namespace

LinkMode parse_link_mode(std::string_view text) {
  if (text.empty() || text == "clone") {
    return LinkMode::clone;
  }
  if (text != "copy" && text != "hardlink") {
    throw Error(
        ErrorKind::usage,
        fmt::format("--link-mode takes clone, copy or hardlink, not {}", quoted_input(text)),
        text == "symlink" ? "symbolic links would break when the cache is pruned" : "");
  }
  return text == "copy" ? LinkMode::copy : LinkMode::hardlink;
}

void create_file(const Path& path, std::string_view bytes, bool executable) {
  File file = File::create(path, executable ? FileMode::executable : FileMode::plain);
  file.write(bytes);
  file.close();
}

FileStamp Copier::stamp_if_made(const Path& path, FileMode mode) {
  const FileStamp folder = stamp_of(path.parent_path(), Links::followed).value();
  const std::scoped_lock lock(m_mutex);
  const auto [known, is_new] =
      m_if_made.try_emplace({mode, folder.device, folder.permissions, folder.group});
  if (is_new) {
    File::create(path, mode).close();
    known->second = stamp_of(path).value();
    discard(path);
  }
  return known->second;
}

bool Copier::try_link(const Path& from, const Path& to, FileMode mode) {
  const FileStamp cached = stamp_of(from).value_or(FileStamp());
  const FileStamp wanted = stamp_if_made(to, mode);
  if (cached.permissions != wanted.permissions || cached.owner != wanted.owner ||
      cached.group != wanted.group || would_shut_others_out(from, to)) {
    return false;
  }
  const bool linked = try_hard_link(from, to);
  m_mode = linked ? m_mode.load() : LinkMode::copy;
  return linked;
}

void Copier::copy(const Path& from, const Path& to, bool executable) {
  const FileMode mode = executable ? FileMode::executable : FileMode::plain;
  if (m_mode == LinkMode::hardlink && try_link(from, to, mode)) {
    return;
  }
  if (m_mode == LinkMode::clone) {
    if (try_reflink(from, to, executable)) {
      return;
    }
    m_mode = LinkMode::copy;
  }
  copy_contents(from, to, mode);
}

}  // namespace tfget::inline env
