#include "schema/archive/library_archive.hpp"

#include <algorithm>
#include <map>

#include "schema/archive/package.hpp"
#include "schema/archive/zip.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

using Producer = std::function<void(const ByteSink&)>;

/// Some tools write `.././a` and `a//b`.
std::string without_empty_steps(std::string_view target) {
  Strings steps = words(target, "/");
  std::erase(steps, ".");
  return target.starts_with('/') || steps.empty() ? std::string(target) : join(steps, "/");
}

/// With `..` only at its start, a target cannot climb out by way of another link.
void check_link(std::string_view path, std::string_view target) {
  std::string_view rest = target;
  auto depth = std::ranges::count(path, '/');
  while (consume(rest, "./")) {
  }
  while (consume(rest, "../")) {
    --depth;
  }
  if (depth < 0 || rest.starts_with('/') || includes(split(rest, '/'), "..")) {
    fail(ErrorKind::usage, "the link {} leads to {}, which may be outside the archive",
         quoted_input(path), quoted_input(target));
  }
  if (const std::string inner = normal_member_path(rest); !inner.empty() || target.empty()) {
    check_archive_path(inner);
  }
}

/// Takes members from any format, and keeps the rules that are common to them all.
class Unpacker {
 public:
  Unpacker(Path folder, std::uint64_t archive_size)
      : m_folder(std::move(folder)), m_limit(archive_size) {}

  void add_folder(std::string_view name) {
    count_entry(name.size(), 0);
    if (const std::string path = normal_member_path(name); !path.empty()) {
      check_archive_path(path);
    }
  }

  /// The readers see that `produce` gives no more than `size`.
  void add_file(std::string_view name, bool executable, std::uint64_t size,
                const Producer& produce) {
    const std::string path = claim(name);
    count_entry(name.size(), size);
    make_directories((m_folder / path).parent_path());
    File file = File::create(m_folder / path, executable ? FileMode::executable : FileMode::plain);
    FileHasher hasher;
    produce([&](std::string_view piece) {
      hasher.update(piece);
      file.write(piece);
    });
    file.close();
    m_files[path] = hasher.finish(path, executable);
  }

  void add_link(std::string_view name, std::string_view target) {
    const std::string path = claim(name);
    check_archive_link(path, target);
    count_entry(name.size() + target.size(), 0);
    m_files[path] = {.path = path, .sha256 = Digest::of(""), .link = std::string(target)};
  }

  void add_hard_link(std::string_view name, std::string_view target) {
    const auto found = m_files.find(normal_member_path(target));
    if (found != m_files.end() && !found->second.link.empty()) {
      add_link(name, found->second.link);
      return;
    }
    if (found == m_files.end()) {
      fail(ErrorKind::usage, "the hard link {} leads to {}, which is not a file in the archive",
           quoted_input(name), quoted_input(target));
    }
    const File original = File::open(m_folder / found->first);
    add_file(name, found->second.executable, original.size(),
             [&](const ByteSink& sink) { original.stream_all(sink); });
  }

  Manifest finish() {
    Manifest manifest;
    for (auto& [path, file] : m_files) {
      manifest.files.push_back(std::move(file));
    }
    return manifest;
  }

 private:
  void count_entry(std::size_t name_bytes, std::uint64_t size) {
    throw_if_interrupted();
    m_limit.add_member(name_bytes, size);
  }

  std::string claim(std::string_view name) const {
    std::string path = normal_member_path(name);
    check_archive_path(path);
    if (m_files.contains(path)) {
      fail(ErrorKind::usage, "it holds a duplicate entry for {}", quoted_input(path));
    }
    const auto inside = m_files.lower_bound(path + "/");
    bool clashes = inside != m_files.end() && inside->first.starts_with(path + "/");
    for (auto at = path.find('/'); at != std::string::npos; at = path.find('/', at + 1)) {
      clashes = clashes || m_files.contains(path.substr(0, at));
    }
    if (clashes) {
      fail(ErrorKind::usage, "{} uses one name both as a folder and as a file or link",
           quoted_input(path));
    }
    return path;
  }

  Path m_folder;
  ExtractionLimit m_limit;
  std::map<std::string, ManifestFile> m_files;
};

void unpack_zip(const ByteSource& source, Unpacker& unpacker) {
  const Zip zip(source);
  zip.check_layout();
  for (const auto& entry : zip.entries()) {
    // Some Windows tools write their own separator.
    const std::string name = replace_all(entry.name, "\\", "/");
    if (name.ends_with('/')) {
      unpacker.add_folder(name);
    } else if (entry.is_link()) {
      unpacker.add_link(name, zip.read(entry, limits::archive_path));
    } else {
      unpacker.add_file(name, entry.is_executable(), entry.size,
                        [&](const ByteSink& sink) { zip.extract(entry, sink); });
    }
  }
}

void unpack_member(const Member& member, ByteStream& content, Unpacker& unpacker) {
  switch (member.type) {
    case Member::Type::hard_link:
      unpacker.add_hard_link(member.name, member.target);
      break;
    case Member::Type::link:
      unpacker.add_link(member.name, member.target);
      break;
    case Member::Type::folder:
      unpacker.add_folder(member.name);
      break;
    case Member::Type::file:
      unpacker.add_file(member.name, member.executable, member.size,
                        [&](const ByteSink& sink) { content.drain(sink); });
      break;
    case Member::Type::special:
      fail(ErrorKind::usage, "{} is a device or a pipe, which an archive may not hold",
           quoted_input(member.name));
  }
}

}  // namespace

void check_archive_link(std::string_view path, std::string_view target) {
  check_link(path, without_empty_steps(target));
}

Manifest unpack_library_archive(const ByteSource& source, const Path& folder) {
  Unpacker unpacker(folder, source.size());
  const std::string start = source.read_start(4);
  if ((start == "PK\x03\x04" || start == "PK\x05\x06") &&
      package_format_of(source) != PackageFormat::conda) {
    unpack_zip(source, unpacker);
  } else {
    ExtractionLimit allowance(source.size());
    walk_package(source, allowance, [&](const Member& member, ByteStream& content) {
      unpack_member(member, content, unpacker);
      return true;
    });
  }
  return unpacker.finish();
}

}  // namespace tfget::inline archive
