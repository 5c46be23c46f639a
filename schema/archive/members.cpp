#include "schema/archive/members.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cstdio>

#include "schema/archive/inflate.hpp"
#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/system.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

constexpr std::size_t piece_size = 256 * limits::kib;

/// One libarchive reader. No exception may pass through that C library, so one from below is held
/// and thrown again above it.
class Handle {
 public:
  Handle() { archive_read_set_callback_data(get(), this); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  ::archive* get() const { return m_handle.get(); }

  void open(ByteStream::Pull pull) {
    m_pull = std::move(pull);
    archive_read_set_read_callback(get(), on_read);
    if (archive_read_open1(get()) != ARCHIVE_OK) {
      fail_as_reported();
    }
  }

  void open(const ByteSource& source) {
    m_size = source.size();
    archive_read_set_seek_callback(get(), on_seek);
    open([this, &source, piece = std::string()]() mutable {
      const std::uint64_t start = std::min(m_position, m_size);
      piece.resize(std::min<std::uint64_t>(piece_size, m_size - start));
      source.read_into(start, piece);
      m_position += piece.size();
      return std::string_view(piece);
    });
  }

  /// Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(get(), &entry);
    if (status == ARCHIVE_EOF && !m_failure) {
      return nullptr;
    }
    // A name outside the locale's character set draws a warning.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      fail_as_reported();
    }
    return entry;
  }

  std::string_view read() {
    const auto got = archive_read_data(get(), m_output.data(), m_output.size());
    if (got < 0 || m_failure) {
      fail_as_reported();
    }
    return {m_output.data(), static_cast<std::size_t>(got)};
  }

  [[noreturn]] void fail_as_reported() const {
    if (m_failure) {
      std::rethrow_exception(m_failure);
    }
    const char* reported = archive_error_string(get());
    throw Error(ErrorKind::usage,
                "it is not a valid archive: " +
                    printable(reported != nullptr ? reported : "it is damaged or cut short"),
                "download it again");
  }

 private:
  static la_ssize_t on_read(::archive* /*handle*/, void* data, const void** bytes) {
    auto& self = *static_cast<Handle*>(data);
    try {
      throw_if_interrupted();
      const std::string_view piece = self.m_pull();
      *bytes = piece.data();
      return static_cast<la_ssize_t>(piece.size());
    } catch (...) {
      self.m_failure = self.m_failure ? self.m_failure : std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t on_seek(::archive* /*handle*/, void* data, la_int64_t offset, int whence) {
    auto& self = *static_cast<Handle*>(data);
    const std::uint64_t base =
        whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? self.m_position : self.m_size);
    self.m_position = base + static_cast<std::uint64_t>(offset);
    return static_cast<la_int64_t>(self.m_position);
  }

  ByteStream::Pull m_pull;
  std::uint64_t m_size = 0;
  std::uint64_t m_position = 0;
  std::string m_output = std::string(piece_size, '\0');
  std::exception_ptr m_failure;
  std::unique_ptr<::archive, int (*)(::archive*)> m_handle{archive_read_new(), archive_read_free};
};

/// Undoes a stream's compression, if it has any. This is apart from the reading of members, which
/// stops at a tar's last one and would leave the checksum after it unread.
class Decoder {
 public:
  Decoder(ByteStream& stream, ExtractionLimit& allowance) : m_limit(&allowance) {
    archive_read_support_format_raw(m_handle.get());
    archive_read_support_filter_gzip(m_handle.get());
    archive_read_support_filter_bzip2(m_handle.get());
    archive_read_support_filter_xz(m_handle.get());
    archive_read_support_filter_zstd(m_handle.get());
    if (stream.peek(2) == "\x1f\x8b") {
      m_checker.emplace(Inflater::Framing::gzip);
    }
    m_handle.open([this, &stream] {
      const std::string_view piece = stream.next(piece_size);
      if (m_checker && !piece.empty()) {
        m_checker->feed(piece, [](std::string_view) {});
      }
      return piece;
    });
    m_ended = m_handle.next() == nullptr;
  }

  std::string_view read() {
    const std::string_view piece = m_ended ? std::string_view() : m_handle.read();
    m_ended = piece.empty();
    m_limit->add_decoded(piece.size());
    return piece;
  }

 private:
  ExtractionLimit* m_limit;
  /// libarchive does not check a gzip stream's CRC, and tar has none over its files.
  std::optional<Inflater> m_checker;
  Handle m_handle;
  bool m_ended = false;
};

Member member_of(archive_entry* entry) {
  Member member{.name = archive_entry_pathname(entry),
                .executable = (archive_entry_perm(entry) & 0111U) != 0};
  const auto type = archive_entry_filetype(entry);
  if (const char* original = archive_entry_hardlink(entry)) {
    member.type = Member::Type::hard_link;
    member.target = original;
  } else if (const char* target = archive_entry_symlink(entry)) {
    member.type = Member::Type::link;
    member.target = target;
  } else if (type == AE_IFREG || type == 0) {  // The program `ar` writes a mode with no type.
    member.size = static_cast<std::uint64_t>(archive_entry_size(entry));
  } else {
    member.type = type == AE_IFDIR ? Member::Type::folder : Member::Type::special;
  }
  return member;
}

}  // namespace

ExtractionLimit::ExtractionLimit(std::uint64_t file_size)
    : m_limit(std::min(limits::unpacked,
                       256 * limits::mib + 100 * std::min(file_size, limits::unpacked))) {}

void ExtractionLimit::add_member(std::size_t name_bytes, std::uint64_t size) {
  m_name_bytes += name_bytes;
  if (++m_members > limits::archive_entries || m_name_bytes > limits::zip_directory) {
    fail(ErrorKind::usage, "it lists more than the limit of {} entries or {} of names",
         limits::archive_entries, human_size(limits::zip_directory));
  }
  if (size > m_limit - m_content) {
    refuse();
  }
  m_content += size;
}

void ExtractionLimit::add_decoded(std::size_t bytes) {
  m_decoded += bytes;
  if (m_decoded > m_limit + m_members * 4096) {
    refuse();
  }
}

void ExtractionLimit::refuse() const {
  fail(ErrorKind::usage, "it unpacks to more than {}, the limit for an archive of its size",
       human_size(m_limit));
}

std::string normal_member_path(std::string_view name) {
  std::string_view path = name;
  while (consume(path, "./")) {
  }
  if (path.size() > 1 && path.ends_with('/')) {
    path.remove_suffix(1);
  }
  return path == "." ? "" : std::string(path);
}

struct MemberReader::State {
  ExtractionLimit* allowance;
  std::optional<ByteStream> whole;
  std::optional<Decoder> decoder;
  Handle handle;
  std::optional<ByteStream> content;

  void open(ByteStream& stream) {
    decoder.emplace(stream, *allowance);
    archive_read_support_format_tar(handle.get());
    archive_read_support_format_ar(handle.get());
    handle.open([this] { return decoder->read(); });
  }
};

MemberReader::MemberReader(ByteStream& stream, ExtractionLimit& allowance)
    : m_state(std::make_unique<State>()) {
  m_state->allowance = &allowance;
  m_state->open(stream);
}

MemberReader::MemberReader(const ByteSource& source, ExtractionLimit& allowance)
    : m_state(std::make_unique<State>()) {
  m_state->allowance = &allowance;
  const std::string start = source.read_start(4);
  if (start == "PK\x03\x04" || start == "7z\xbc\xaf") {
    archive_read_support_format_zip_seekable(m_state->handle.get());
    archive_read_support_format_7zip(m_state->handle.get());
    m_state->handle.open(source);
  } else {
    m_state->open(m_state->whole.emplace(source));
  }
}

MemberReader::~MemberReader() = default;

std::optional<Member> MemberReader::next() {
  throw_if_interrupted();
  Handle& handle = m_state->handle;
  archive_entry* entry = handle.next();
  if (entry == nullptr) {
    while (m_state->decoder && !m_state->decoder->read().empty()) {
    }
    return std::nullopt;
  }
  if (archive_entry_pathname(entry) == nullptr) {
    handle.fail_as_reported();
  }
  Member member = member_of(entry);
  m_state->allowance->add_member(member.name.size() + member.target.size(), member.size);
  m_state->content.emplace([&handle, left = member.size]() mutable {
    const std::string_view piece = handle.read();
    if (piece.size() > left) {
      fail(ErrorKind::usage, "a file in it is longer than its header says");
    }
    left -= piece.size();
    return piece;
  });
  return member;
}

ByteStream& MemberReader::content() {
  return m_state->content.value();
}

}  // namespace tfget::inline archive
