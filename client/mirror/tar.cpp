#include "client/mirror/tar.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "schema/base/text.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline mirror {
namespace {

constexpr int block_size = 1 << 20;

std::string problem_of(::archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "it is damaged";
}

}  // namespace

TarWriter::TarWriter(PartWriter& output)
    : m_output(&output), m_archive(archive_write_new(), archive_write_free) {
  const auto write = [](::archive*, void* self, const void* bytes, std::size_t size) -> la_ssize_t {
    auto* writer = static_cast<TarWriter*>(self);
    try {
      if (writer->m_output != nullptr) {
        writer->m_output->write({static_cast<const char*>(bytes), size});
      }
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer->m_failure = std::current_exception();
      return -1;
    }
  };
  check(archive_write_set_format_pax_restricted(m_archive.get()));
  check(archive_write_set_bytes_per_block(m_archive.get(), block_size));
  check(archive_write_set_bytes_in_last_block(m_archive.get(), 1));
  check(archive_write_open(m_archive.get(), this, nullptr, write, nullptr));
}

TarWriter::~TarWriter() {
  m_output = nullptr;  // Freeing an unfinished archive pads it out, which nobody wants written.
}

void TarWriter::check(std::int64_t status) const {
  if (m_failure) {
    std::rethrow_exception(m_failure);
  }
  if (status < 0) {
    fail(ErrorKind::failure, "cannot write the archive: {}", problem_of(m_archive.get()));
  }
}

void TarWriter::add(const std::string& path, const ByteSource& content, const ByteSink& watch) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), path.c_str());
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_perm(entry.get(), 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
  archive_entry_set_mtime(entry.get(), current_time(), 0);
  check(archive_write_header(m_archive.get(), entry.get()));
  content.stream_all([&](std::string_view piece) {
    if (watch) {
      watch(piece);
    }
    check(archive_write_data(m_archive.get(), piece.data(), piece.size()));
  });
}

void TarWriter::finish() {
  check(archive_write_close(m_archive.get()));
}

TarReader::TarReader(PartReader& input)
    : m_input(&input), m_archive(archive_read_new(), archive_read_free) {
  const auto read = [](::archive*, void* self, const void** bytes) -> la_ssize_t {
    auto* reader = static_cast<TarReader*>(self);
    try {
      const std::string_view piece = reader->m_input->read();
      *bytes = piece.data();
      return static_cast<la_ssize_t>(piece.size());
    } catch (...) {
      reader->m_failure = std::current_exception();
      return -1;
    }
  };
  check(archive_read_support_format_tar(m_archive.get()));
  if (archive_read_open(m_archive.get(), this, nullptr, read, nullptr) < 0) {
    check(0);
    fail(ErrorKind::usage, "it is not a tar archive, as `tfget mirror export` writes");
  }
}

void TarReader::check(std::int64_t status) const {
  if (m_failure) {
    std::rethrow_exception(m_failure);
  }
  if (status < 0) {
    fail(ErrorKind::integrity, "it is damaged: {}", problem_of(m_archive.get()));
  }
}

std::optional<TarReader::Member> TarReader::next() {
  for (;;) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(m_archive.get(), &entry);
    check(status);
    if (status == ARCHIVE_EOF) {
      return std::nullopt;
    }
    const char* name = archive_entry_pathname(entry);
    std::string_view path = name != nullptr ? name : "";
    consume(path, "./");
    if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr) {
      return Member{std::string(path), static_cast<std::uint64_t>(archive_entry_size(entry))};
    }
    if (archive_entry_filetype(entry) != AE_IFDIR) {
      fail(ErrorKind::integrity, "its member {} is not a plain file", quoted_input(path));
    }
  }
}

void TarReader::read(const ByteSink& sink) {
  std::string buffer(block_size, '\0');
  for (;;) {
    const la_ssize_t size = archive_read_data(m_archive.get(), buffer.data(), buffer.size());
    check(size);
    if (size == 0) {
      return;
    }
    sink({buffer.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace tfget::inline mirror
