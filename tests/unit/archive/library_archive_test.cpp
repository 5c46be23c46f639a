#include "schema/archive/library_archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"
#include "tests/unit/support/zip_writer.hpp"

namespace tfget {
namespace {

enum class Type { file, link, hard_link, pipe };

struct Item {
  std::string name;
  std::string content;  ///< Or a link's target.
  Type type = Type::file;
};

std::string pack(const std::vector<Item>& items, int format = ARCHIVE_FORMAT_TAR_GNUTAR,
                 int filter = ARCHIVE_FILTER_NONE) {
  std::string bytes(limits::mib, '\0');
  std::size_t used = 0;
  ::archive* writer = archive_write_new();
  archive_write_set_format(writer, format);
  archive_write_add_filter(writer, filter);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
  for (const auto& [name, content, type] : items) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(
        entry, 0755 | (type == Type::link ? AE_IFLNK : (type == Type::pipe ? AE_IFIFO : AE_IFREG)));
    archive_entry_set_size(entry, type == Type::file ? static_cast<la_int64_t>(content.size()) : 0);
    if (type == Type::link) {
      archive_entry_set_symlink(entry, content.c_str());
    } else if (type == Type::hard_link) {
      archive_entry_set_hardlink(entry, content.c_str());
    }
    archive_write_header(writer, entry);
    if (type == Type::file) {
      archive_write_data(writer, content.data(), content.size());
    }
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, used);
}

class LibraryArchive : public testing::Test {
 protected:
  std::string unpack(const std::string& bytes) const {
    const TempDir folder(m_outer.path());
    std::string listing;
    for (const auto& file : unpack_library_archive(MemorySource(bytes), folder.path()).files) {
      EXPECT_EQ(stamp_of(folder.path() / file.path).has_value(), file.link.empty());
      listing +=
          file.path +
          (file.link.empty() ? "=" + read_text(folder.path() / file.path) : ">" + file.link) + ";";
    }
    return listing;
  }

  testing::AssertionResult refused(const std::string& bytes, std::string_view part) const {
    return throws(ErrorKind::usage, part, [&] { unpack(bytes); });
  }

  void TearDown() override { EXPECT_TRUE(list_folder(m_outer.path()).empty()); }

  TempDir m_outer;
};

TEST_F(LibraryArchive, ReadsEveryFormatAlike) {
  const std::vector<Item> items = {{"./lib/a.so.1", "code"}, {"./lib/a.so", "a.so.1", Type::link}};
  const std::string expected = "lib/a.so>a.so.1;lib/a.so.1=code;";
  for (const int filter : {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2,
                           ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_ZSTD}) {
    EXPECT_EQ(unpack(pack(items, ARCHIVE_FORMAT_TAR_GNUTAR, filter)), expected) << filter;
  }
  EXPECT_EQ(unpack(pack(items, ARCHIVE_FORMAT_7ZIP)), expected);
  EXPECT_EQ(unpack(make_zip({{"lib\\a.so.1", "code"}, {"lib/a.so", "a.so.1", 0120777}})), expected);
}

TEST_F(LibraryArchive, CopiesAHardLink) {
  EXPECT_EQ(unpack(pack({{"a", "code"}, {"b", "a", Type::hard_link}})), "a=code;b=code;");
}

TEST_F(LibraryArchive, RefusesPathsThatLeaveIt) {
  EXPECT_TRUE(refused(pack({{"../x", ""}}), "climbs outside"));
  EXPECT_TRUE(refused(pack({{"a/../../x", ""}}, ARCHIVE_FORMAT_7ZIP), "climbs outside"));
  EXPECT_TRUE(refused(make_zip({{"..\\x", ""}}), "climbs outside"));
  EXPECT_TRUE(refused(pack({{(m_outer.path() / "x").string(), ""}}), "is absolute"));
}

TEST_F(LibraryArchive, RefusesLinksThatLeaveIt) {
  EXPECT_EQ(unpack(pack({{"a/b", "../c", Type::link}})), "a/b>../c;");
  for (const std::string& target :
       Strings{"../../c", "..", "up/../../c", m_outer.path().string()}) {
    EXPECT_TRUE(refused(pack({{"a/b", target, Type::link}}), "may be outside")) << target;
  }
  EXPECT_TRUE(refused(pack({{"a", "../x", Type::hard_link}}), "not a file in the archive"));
}

TEST_F(LibraryArchive, NeverWritesThroughALink) {
  EXPECT_TRUE(refused(pack({{"a", "b", Type::link}, {"a/x", ""}}), "both as a folder"));
  EXPECT_TRUE(refused(pack({{"a/x", ""}, {"a", "b", Type::link}}), "both as a folder"));
}

TEST_F(LibraryArchive, RefusesADuplicate) {
  EXPECT_TRUE(refused(pack({{"a", "1"}, {"./a", "2"}}), "duplicate"));
}

TEST_F(LibraryArchive, RefusesAPipe) {
  EXPECT_TRUE(refused(pack({{"a", "", Type::pipe}}), "device or a pipe"));
}

TEST_F(LibraryArchive, RefusesABombByItsHeader) {
  // The header's checksum is a plain sum, so swapping two digits of the size keeps it right.
  std::string bytes = pack({{"a", "1234567"}});
  std::swap(bytes[124], bytes[134]);
  EXPECT_TRUE(refused(bytes, "the limit for an archive of its size"));
}

TEST_F(LibraryArchive, RefusesATruncatedArchive) {
  const std::string bytes = pack({{"a", std::string(5000, 'x')}});
  EXPECT_TRUE(refused(bytes.substr(0, 3000), "not a valid archive"));
}

TEST_F(LibraryArchive, ChecksGzipsCrc) {
  std::string bytes = pack({{"a", "code"}}, ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_GZIP);
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_TRUE(throws(ErrorKind::integrity, "damaged", [&] { unpack(bytes); }));
}

}  // namespace
}  // namespace tfget
