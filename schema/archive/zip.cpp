#include "schema/archive/zip.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "schema/archive/zip_data.hpp"
#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

constexpr std::uint32_t local_signature = 0x04034b50;
constexpr std::uint32_t descriptor_signature = 0x08074b50;
constexpr std::uint32_t central_signature = 0x02014b50;
constexpr std::uint32_t end64_signature = 0x06064b50;
constexpr std::uint32_t locator_signature = 0x07064b50;
constexpr std::string_view end_signature = "PK\x05\x06";
constexpr std::size_t local_size = 30;
constexpr std::size_t central_size = 46;
constexpr std::size_t end_size = 22;
constexpr std::size_t locator_size = 20;
constexpr std::size_t end64_size = 56;
constexpr std::uint32_t see_zip64 = 0xffffffff;
constexpr std::uint16_t flag_encrypted = 1;
constexpr std::uint16_t flag_descriptor = 8;

template <class... Args>
[[noreturn]] void malformed(fmt::format_string<Args...> why, Args&&... args) {
  fail(ErrorKind::usage, "it is not a valid zip archive: {}",
       fmt::format(why, std::forward<Args>(args)...));
}

struct Directory {
  std::uint64_t count;
  std::uint64_t size;
  std::uint64_t offset;
  std::uint64_t end;  ///< Where the closing records begin.
};

Directory read_zip64_end(const ByteSource& source, std::uint64_t locator_offset,
                         const Directory& plain) {
  const std::uint64_t offset = le64(source.read(locator_offset, locator_size), 8);
  const std::string record = source.read(offset, end64_size);
  if (le32(record, 0) != end64_signature || offset + 12 + le64(record, 4) != locator_offset) {
    malformed("its ZIP64 end record is misplaced");
  }
  const Directory wide{le64(record, 32), le64(record, 40), le64(record, 48), offset};
  if ((plain.count != 0xffff && plain.count != wide.count) ||
      (plain.size != see_zip64 && plain.size != wide.size) ||
      (plain.offset != see_zip64 && plain.offset != wide.offset)) {
    malformed("its two end records disagree");
  }
  return wide;
}

Directory find_directory(const ByteSource& source) {
  const std::uint64_t length =
      std::min<std::uint64_t>(source.size(), end_size + 0xffff + locator_size);
  const std::string tail = source.read(source.size() - length, length);
  const auto at = tail.size() >= end_size ? tail.rfind(end_signature, tail.size() - end_size)
                                          : std::string::npos;
  if (at == std::string::npos) {
    malformed("it has no central directory, so it is truncated or is another kind of file");
  }
  if (at + end_size + le16(tail, at + 20) != tail.size()) {
    malformed("it has bytes after its end record, or its comment is cut short");
  }
  if (le32(tail, at + 4) != 0 && le32(tail, at + 4) != see_zip64) {
    malformed("it is one part of a split archive");
  }
  Directory directory{le16(tail, at + 10), le32(tail, at + 12), le32(tail, at + 16),
                      source.size() - length + at};
  if (at >= locator_size && le32(tail, at - locator_size) == locator_signature) {
    directory = read_zip64_end(source, directory.end - locator_size, directory);
  }
  if (directory.count > limits::archive_entries || directory.size > limits::zip_directory) {
    fail(ErrorKind::usage, "it lists more than the limit of {} entries or {} of names",
         limits::archive_entries, human_size(limits::zip_directory));
  }
  if (directory.offset > directory.end || directory.size != directory.end - directory.offset) {
    malformed(
        "its central directory is not where its end record says; bytes may have been added or "
        "lost");
  }
  return directory;
}

/// Replaces each field that is too large for its header with its value from the ZIP64 extra field.
void apply_extra_fields(std::string_view extra, std::string_view name,
                        std::initializer_list<std::uint64_t*> fields) {
  bool seen = false;
  while (extra.size() >= 4) {
    const auto id = le16(extra, 0);
    const std::string_view data = extra.substr(4, le16(extra, 2));
    extra.remove_prefix(4 + data.size());
    if (id == 0x7075 && data.size() >= 5 && data.substr(5) != name) {
      malformed("{} has a second name in an extra field", quoted_input(name));
    }
    if (id != 1) {
      continue;
    }
    if (std::exchange(seen, true)) {
      malformed("{} has two ZIP64 fields", quoted_input(name));
    }
    std::size_t at = 0;
    for (std::uint64_t* field : fields) {
      if (*field == see_zip64) {
        *field = le64(data, std::exchange(at, at + 8));
      }
    }
  }
}

ZipEntry take_entry(std::string_view& listing) {
  if (listing.size() < central_size || le32(listing, 0) != central_signature) {
    malformed("its central directory is damaged");
  }
  const std::size_t name_size = le16(listing, 28);
  const std::size_t extra_size = le16(listing, 30);
  const std::size_t whole = central_size + name_size + extra_size + le16(listing, 32);
  if (whole > listing.size()) {
    malformed("its central directory is cut short");
  }
  ZipEntry entry{.name = std::string(listing.substr(central_size, name_size)),
                 .header_offset = le32(listing, 42),
                 .compressed_size = le32(listing, 20),
                 .size = le32(listing, 24),
                 .crc = le32(listing, 16),
                 .method = le16(listing, 10),
                 .flags = le16(listing, 8),
                 .unix_mode = le16(listing, 40)};
  if (entry.name.find('\0') != std::string::npos) {
    malformed("the name {} holds a zero byte, at which some tools would end it",
              quoted_input(printable(entry.name)));
  }
  apply_extra_fields(listing.substr(central_size + name_size, extra_size), entry.name,
                     {&entry.size, &entry.compressed_size, &entry.header_offset});
  listing.remove_prefix(whole);
  if ((entry.flags & flag_encrypted) != 0) {
    fail(ErrorKind::usage, "{} is encrypted", quoted_input(entry.name));
  }
  if (entry.method != method_stored && entry.method != method_deflate) {
    fail(ErrorKind::usage, "{} uses compression method {}; only deflate and stored are read",
         quoted_input(entry.name), entry.method);
  }
  return entry;
}

/// A descriptor repeats the CRC and the sizes after the data, in one of four layouts.
bool is_descriptor_of(std::string_view bytes, const ZipEntry& entry) {
  if ((bytes.size() == 16 || bytes.size() == 24) && le32(bytes, 0) == descriptor_signature) {
    bytes.remove_prefix(4);
  }
  if (bytes.size() == 12) {
    return le32(bytes, 0) == entry.crc && le32(bytes, 4) == entry.compressed_size &&
           le32(bytes, 8) == entry.size;
  }
  return bytes.size() == 20 && le32(bytes, 0) == entry.crc &&
         le64(bytes, 4) == entry.compressed_size && le64(bytes, 12) == entry.size;
}

std::optional<LocalEntry> read_local_header(const ByteSource& source, std::uint64_t offset) {
  const std::string header = source.read(offset, local_size);
  if (le32(header, 0) != local_signature) {
    return std::nullopt;
  }
  const std::size_t name_size = le16(header, 26);
  const std::string rest = source.read(offset + local_size, name_size + le16(header, 28));
  ZipEntry entry{.name = rest.substr(0, name_size),
                 .header_offset = offset,
                 .compressed_size = le32(header, 18),
                 .size = le32(header, 22),
                 .crc = le32(header, 14),
                 .method = le16(header, 8),
                 .flags = le16(header, 6)};
  apply_extra_fields(std::string_view(rest).substr(name_size), entry.name,
                     {&entry.size, &entry.compressed_size});
  return LocalEntry{std::move(entry), offset + local_size + rest.size()};
}

}  // namespace

std::optional<LocalEntry> read_local_entry(const ByteSource& source, std::uint64_t offset) {
  auto local = read_local_header(source, offset);
  const bool readable =
      local && (local->entry.flags & (flag_encrypted | flag_descriptor)) == 0 &&
      (local->entry.method == method_stored || local->entry.method == method_deflate) &&
      source.holds(local->data_offset, local->entry.compressed_size);
  return readable ? std::move(local) : std::nullopt;
}

Zip::Zip(const ByteSource& source) : m_source(&source) {
  const Directory directory = find_directory(source);
  m_directory_offset = directory.offset;
  const std::string bytes = source.read(directory.offset, directory.size);
  std::uint64_t total = 0;
  for (std::string_view listing = bytes; !listing.empty();) {
    const ZipEntry& entry = m_entries.emplace_back(take_entry(listing));
    if (entry.size > limits::unpacked - total) {
      fail(ErrorKind::usage, "it unpacks to more than the limit of {}",
           human_size(limits::unpacked));
    }
    total += entry.size;
  }
  if (m_entries.size() != directory.count) {
    malformed("it declares {} entries and lists {}", directory.count, m_entries.size());
  }
  std::ranges::sort(m_entries, {}, &ZipEntry::header_offset);
  std::set<std::string_view> names;
  for (const auto& entry : m_entries) {
    if (!names.insert(entry.name).second && !entry.is_folder()) {
      malformed("it holds a duplicate entry for {}", quoted_input(entry.name));
    }
  }
}

std::uint64_t Zip::data_offset(const ZipEntry& entry) const {
  const auto disagree = [&](std::string_view field) {
    malformed("the local header of {} disagrees with the central directory on its {}",
              quoted_input(entry.name), field);
  };
  if (entry.header_offset >= m_directory_offset) {
    disagree("position");
  }
  const auto header = read_local_header(*m_source, entry.header_offset);
  if (!header) {
    disagree("position");
  }
  const auto& [local, offset] = header.value();
  if (local.name != entry.name) {
    disagree("name");
  }
  if (local.method != entry.method ||
      ((local.flags ^ entry.flags) & (flag_encrypted | flag_descriptor)) != 0) {
    disagree("compression");
  }
  const auto agrees = [&](std::uint64_t stated, std::uint64_t central) {
    return stated == central || (stated == 0 && (entry.flags & flag_descriptor) != 0);
  };
  if (!agrees(local.size, entry.size) || !agrees(local.compressed_size, entry.compressed_size)) {
    disagree("size");
  }
  if (!agrees(local.crc, entry.crc)) {
    disagree("CRC");
  }
  if (offset > m_directory_offset || entry.compressed_size > m_directory_offset - offset) {
    malformed("{} overlaps the central directory", quoted_input(entry.name));
  }
  return offset;
}

void Zip::check_layout() const {
  if ((m_entries.empty() ? m_directory_offset : m_entries.front().header_offset) != 0) {
    malformed("it has bytes or an unlisted entry before its first entry");
  }
  for (std::size_t i = 0; i < m_entries.size(); ++i) {
    const ZipEntry& entry = m_entries[i];
    const std::uint64_t end = data_offset(entry) + entry.compressed_size;
    const std::uint64_t next =
        i + 1 < m_entries.size() ? m_entries[i + 1].header_offset : m_directory_offset;
    if (end > next) {
      malformed("{} overlaps the next entry", quoted_input(entry.name));
    }
    const bool described = (entry.flags & flag_descriptor) != 0;
    if (next - end > (described ? 24 : 0)) {
      malformed("it has bytes or an unlisted entry after {}", quoted_input(entry.name));
    }
    if (described && !is_descriptor_of(m_source->read(end, next - end), entry)) {
      malformed("the data descriptor of {} disagrees with the central directory",
                quoted_input(entry.name));
    }
  }
}

void Zip::extract(const ZipEntry& entry, const ByteSink& sink) const {
  extract_data(*m_source, data_offset(entry), entry, sink);
}

std::string Zip::read(const ZipEntry& entry, std::uint64_t limit) const {
  if (entry.size > limit) {
    fail(ErrorKind::usage, "{} is larger than the limit of {}", quoted_input(entry.name),
         human_size(limit));
  }
  std::string bytes;
  extract(entry, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace tfget::inline archive
