#include "schema/base/files.hpp"

#include <algorithm>
#include <utility>

#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline base {
namespace {

FileStamp stamp_or_blank(const Path& path, Links links) {
  std::error_code ignored;
  return stamp_of(path, links, ignored).value_or(FileStamp());
}

std::vector<Path> sorted_entries(const Path& folder, Strings names) {
  std::ranges::sort(names);
  return mapped(names, [&](std::string& name) { return folder / std::move(name); });
}

}  // namespace

std::string read_text(const Path& path) {
  return unmarked_text(read_file(path, limits::text_file));
}

Json read_json(const Path& path, std::uint64_t limit) {
  return Json::parse(decode_text(read_file(path, limit)), path.string());
}

Digest digest_of(const ByteSource& source) {
  Sha256 hash;
  source.stream_all([&](std::string_view piece) { hash.update(piece); });
  return hash.finish();
}

void write_file(const Path& path, std::string_view bytes, FileMode mode, Durability durability) {
  const Path folder = normal_path(path).parent_path();
  make_directories(folder);
  const Path draft = folder / (".tmp-" + random_hex(8));
  try {
    File file = File::create(draft, mode);
    file.write(bytes);
    if (durability == Durability::durable) {
      file.sync();
    }
    file.close();
    move_path(draft, path);
  } catch (...) {
    discard(draft);
    throw;
  }
  if (durability == Durability::durable) {
    sync_directory(folder);
  }
}

void copy_contents(const Path& from, const Path& to, FileMode mode) {
  const File source = File::open(from);
  File target = File::create(to, mode);
  source.stream_all([&](std::string_view piece) { target.write(piece); });
  target.close();
}

void link_or_copy(const Path& from, const Path& to, FileMode mode) {
  if (!try_hard_link(from, to)) {
    copy_contents(from, to, mode);
  }
}

std::error_code try_make_directories(const Path& path) {
  std::error_code problem = try_make_folder(path);
  if (problem == std::errc::no_such_file_or_directory && path.has_parent_path() &&
      path.parent_path() != path) {
    problem = try_make_directories(path.parent_path());
    problem = problem ? problem : try_make_folder(path);
  }
  return problem && !is_folder(path) ? problem : std::error_code();
}

void make_directories(const Path& path) {
  if (const std::error_code problem = try_make_directories(path)) {
    fail_on_path("create the folder", path, problem);
  }
}

void move_path(const Path& from, const Path& to) {
  if (const std::error_code problem = try_move(from, to)) {
    fail_on_path(fmt::format("move {} to", from.string()), to, problem);
  }
}

bool is_file(const Path& path) {
  return stamp_or_blank(path, Links::followed).regular;
}

bool is_folder(const Path& path) {
  return stamp_or_blank(path, Links::followed).directory;
}

bool is_link(const Path& path) {
  return stamp_or_blank(path, Links::kept).link;
}

std::uint64_t size_of(const Path& path) {
  const auto stamp = stamp_of(path, Links::followed);
  if (!stamp) {
    fail_on_path("examine", path, std::make_error_code(std::errc::no_such_file_or_directory));
  }
  return stamp->size;
}

Strings names_in(const Path& folder) {
  std::error_code problem;
  Strings names = names_in(folder, problem);
  if (problem) {
    fail_on_path("list the folder", folder, problem);
  }
  return names;
}

std::vector<Path> list_folder(const Path& folder) {
  return sorted_entries(folder, names_in(folder));
}

std::vector<Path> list_readable(const Path& folder) {
  std::error_code unreadable;
  return sorted_entries(folder, names_in(folder, unreadable));
}

std::vector<Path> files_under(const Path& folder, const std::function<bool(const Path&)>& skips) {
  std::vector<Path> files;
  for (Path& entry : list_folder(folder)) {
    if (!stamp_of(entry).value_or(FileStamp()).directory) {
      files.push_back(std::move(entry));
    } else if (!skips || !skips(entry)) {
      extend(files, files_under(entry, skips));
    }
  }
  return files;
}

void discard_in_use(const Path& folder, const std::function<void(const Path&)>& move_away) {
  discard(folder);
  std::ranges::for_each(files_under(folder), move_away);
  discard(folder);
}

Path normal_path(const Path& path) {
  Path normal = absolute_path(path).lexically_normal();
  return normal.filename().empty() ? normal.parent_path() : normal;
}

Path real_path(const Path& path) {
  Path missing;
  for (Path there = absolute_path(path); there != there.parent_path();
       there = there.parent_path()) {
    if (const auto real = resolved_path(there)) {
      return normal_path(*real / missing);
    }
    missing = there.filename() / missing;
  }
  return normal_path(path);
}

TempDir::TempDir() : TempDir(temporary_folder()) {
  keep_private(m_path);
}

TempDir::TempDir(const Path& parent) : m_path(parent / ("tfget-tmp-" + random_hex(8))) {
  make_directories(m_path);
}

TempDir::TempDir(TempDir&& other) noexcept : m_path(std::exchange(other.m_path, {})) {}

TempDir::~TempDir() {
  if (!m_path.empty()) {
    discard(m_path);
  }
}

}  // namespace tfget::inline base
