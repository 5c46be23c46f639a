#include "registry/inspect/file_kind.hpp"

#include <algorithm>
#include <array>

#include "schema/archive/package.hpp"
#include "schema/base/files.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline inspect {
namespace {

using namespace std::string_view_literals;

constexpr auto seven_zip_magic = "7z\xbc\xaf\x27\x1c"sv;
constexpr std::uint64_t seven_zip_header = 32;

std::string start_of(const ByteSource& source) {
  return source.read_start(limits::kib);
}

/// Throws if these are the first bytes of what a failed download leaves.
void refuse_stand_ins(std::string_view start) {
  if (start.empty()) {
    throw Error(ErrorKind::usage, "it is empty", "download it again");
  }
  consume(start, "\xef\xbb\xbf");
  const std::string text = lower(trim(start));
  if (text.starts_with("version https://git-lfs") || text.starts_with("version https://hawser")) {
    throw Error(ErrorKind::usage, "it is a Git LFS pointer, not the file that it stands for",
                "run `git lfs pull` in its repository, or use the site's download button");
  }
  if (text.starts_with('<') && contains_any(text, {"<html", "<!doctype html", "<head", "<body"})) {
    throw Error(ErrorKind::usage, "it is an HTML page, saved in place of the file",
                "open the link in a browser, and use the page's download or raw link");
  }
}

[[noreturn]] void refuse_unknown(std::string_view start) {
  static constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"Rar!", "a RAR archive; unpack it first"},
      {"\xed\xab\xee\xdb", "an RPM package; download the .run, .deb or tar file instead"},
      {"!<arch>", "a static library, whose needs are settled only when it is linked"},
      {"\xcf\xfa\xed\xfe", "a macOS binary, which is not read"},
      {"\xca\xfe\xba\xbe", "a macOS binary or a Java class, which is not read"},
      {"<?xml", "an XML document, perhaps a server's error message"},
      {"{", "JSON text, perhaps a server's error message"},
  });
  for (const auto& [magic, what] : known) {
    if (start.starts_with(magic)) {
      fail(ErrorKind::usage, "it is {}", what);
    }
  }
  fail(ErrorKind::usage, "it is not a wheel, an archive or a library: it begins {}",
       quoted_input(start.substr(0, 24)));
}

/// The length that a 7z archive's first header gives for the whole of it.
std::optional<std::uint64_t> seven_zip_size(std::string_view start) {
  if (!start.starts_with(seven_zip_magic) || start.size() < seven_zip_header) {
    return std::nullopt;
  }
  return seven_zip_header + std::min(le64(start, 12), limits::unpacked) +
         std::min(le64(start, 20), limits::unpacked);
}

std::optional<std::uint64_t> part_number(const Path& path) {
  const std::string ending = path.extension().string();
  return ending.size() == 4 ? parse_uint(ending.substr(1)) : std::nullopt;
}

Path part_path(const Path& path, std::uint64_t number) {
  return (path.parent_path() / path.stem()) += fmt::format(".{:03}", number);
}

/// libfoo.so.120 is a library, and data.001 is a first part only if it begins like an archive.
bool is_part(const Path& path) {
  const auto number = part_number(path);
  const std::string stem = lower(path.stem().string());
  return number && *number > 0 && !contains(stem, ".so") &&
         (contains(stem, ".7z") || contains(stem, ".zip") || is_file(part_path(path, 1)));
}

[[noreturn]] void fail_missing(const Path& part) {
  throw Error(ErrorKind::usage,
              fmt::format("it is part of a split archive, and the part {} is missing",
                          quoted_input(part.filename().string())),
              "put every part in one directory, under names that differ only in the number");
}

}  // namespace

FileKind kind_of(const ByteSource& source) {
  const std::string start = start_of(source);
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
    return FileKind::zip;
  }
  if (const auto size = seven_zip_size(start); size > source.size()) {
    throw Error(ErrorKind::usage,
                fmt::format("it is cut short: it has {} of the {} bytes that its 7z header gives",
                            source.size(), *size),
                "download it again; if it is the first part of a set, name it NAME.7z.001");
  }
  if (starts_like_debian(start) || starts_like_makeself(start)) {
    return FileKind::installer;
  }
  if (start.size() > 262 && start.compare(257, 5, "ustar") == 0) {
    return FileKind::other_archive;
  }
  if (start.starts_with("\177ELF") || start.starts_with("MZ")) {
    return FileKind::binary;
  }
  if (starts_with_any(start,
                      {seven_zip_magic, "\x1f\x8b", "BZh", "\3757zXZ", "\x28\xb5\x2f\xfd"})) {
    return FileKind::other_archive;
  }
  refuse_stand_ins(start);
  refuse_unknown(start);
}

std::vector<Path> split_set_of(const Path& path) {
  std::vector<Path> parts;
  if (!is_part(path)) {
    return parts;
  }
  std::uint64_t last = *part_number(path);
  for (const auto& other : list_readable(normal_path(path).parent_path())) {
    if (other.stem() == path.stem()) {
      last = std::max(last, part_number(other).value_or(0));
    }
  }
  std::uint64_t total = 0;
  std::uint64_t first_size = 0;
  std::optional<std::uint64_t> whole;
  for (std::uint64_t number = 1; whole ? total < *whole : number <= last; ++number) {
    const Path& part = parts.emplace_back(part_path(path, number));
    if (!is_file(part)) {
      fail_missing(part);
    }
    const File file = File::open(part);
    const std::string name = quoted_input(part.filename().string());
    in_context("the part " + name, [&] { refuse_stand_ins(start_of(file)); });
    if (number == 1) {
      first_size = file.size();
      whole = seven_zip_size(start_of(file));
    }
    total += file.size();
    if (file.size() < first_size && (whole ? total < *whole : number < last)) {
      throw Error(ErrorKind::usage, fmt::format("the part {} is cut short", name),
                  "download it again");
    }
  }
  return parts;
}

}  // namespace tfget::inline inspect
