#include <zlib.h>

#include <random>

#include "schema/archive/record.hpp"
#include "schema/archive/wheel.hpp"
#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"
#include "tests/unit/support/zip_writer.hpp"

namespace tfget {
namespace {

constexpr auto usage = ErrorKind::usage;
constexpr auto integrity = ErrorKind::integrity;
constexpr std::uint64_t see_zip64 = 0xffffffff;

std::string number(std::uint64_t value, unsigned width) {
  std::string bytes;
  for (unsigned i = 0; i < width; ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::uint64_t crc_of(const std::string& data) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size());
}

/// The fields that the two headers of an entry share.
struct Header {
  std::string name;
  std::uint64_t flags = 0;
  std::uint64_t method = 0;
  std::uint64_t crc = 0;
  std::uint64_t compressed = 0;
  std::uint64_t size = 0;
  std::string extra;

  std::string fields() const {
    return number(20, 2) + number(flags, 2) + number(method, 2) + number(0, 4) + number(crc, 4) +
           number(compressed, 4) + number(size, 4) + number(name.size(), 2) +
           number(extra.size(), 2);
  }
};

/// An entry whose every part can be made wrong on its own.
struct Member {
  Member(const std::string& name, const std::string& content)
      : local{name, 0, 0, crc_of(content), content.size(), content.size()},
        central(local),
        data(content) {}

  template <class Change>
  void both(const Change& change) {
    change(local);
    change(central);
  }
  void deflate() {
    uLongf size = compressBound(data.size());
    std::string wrapped(size, '\0');
    compress(reinterpret_cast<Bytef*>(wrapped.data()), &size,
             reinterpret_cast<const Bytef*>(data.data()), data.size());
    replace_data(wrapped.substr(2, size - 6));
    both([](Header& header) { header.method = 8; });
  }
  void replace_data(const std::string& bytes) {
    data = bytes;
    both([&](Header& header) { header.compressed = data.size(); });
  }
  void describe(bool with_signature, unsigned width) {
    after = (with_signature ? "PK\x07\x08" : "") + number(central.crc, 4) +
            number(central.compressed, width) + number(central.size, width);
    both([](Header& header) { header.flags = 8; });
    local.crc = local.compressed = local.size = 0;
  }
  std::string bytes() const {
    return "PK\x03\x04" + local.fields() + local.name + local.extra + data + after;
  }

  Header local;
  Header central;
  std::string data;
  std::string after;
  std::optional<std::uint64_t> offset;
  bool listed = true;
};

class ZipTest : public testing::Test {
 protected:
  std::string archive() const {
    std::string body = before;
    std::string directory;
    std::uint64_t count = 0;
    for (const auto* member : {&first, &second}) {
      if (member->listed) {
        ++count;
        directory += "PK\x01\x02" + number(0x0314, 2) + member->central.fields() + number(0, 6) +
                     number(0, 4) + number(member->offset.value_or(body.size()), 4) +
                     member->central.name + member->central.extra;
      }
      body += member->bytes();
    }
    std::string end;
    if (wide_count) {
      end = "PK\x06\x06" + number(44, 8) + number(45, 4) + number(0, 8) + number(*wide_count, 8) +
            number(*wide_count, 8) + number(directory.size(), 8) + number(body.size(), 8) +
            "PK\x06\x07" + number(0, 4) + number(body.size() + directory.size(), 8) + number(1, 4);
    }
    count = plain_count.value_or(count);
    return body + directory + end + "PK\x05\x06" + number(0, 4) + number(count, 2) +
           number(count, 2) + number(directory.size(), 4) + number(body.size(), 4) +
           number(comment.size(), 2) + comment;
  }

  static std::string read_all(const std::string& bytes) {
    const MemorySource source(bytes);
    const Zip zip(source);
    zip.check_layout();
    std::string all;
    for (const auto& entry : zip.entries()) {
      all += entry.name + "=" + zip.read(entry, limits::mib) + ";";
    }
    return all;
  }

  testing::AssertionResult refused(ErrorKind kind, std::string_view part) const {
    return throws(kind, part, [&] { read_all(archive()); });
  }

  Member first{"a", "first first first"};
  Member second{"b", "second"};
  std::string before;
  std::string comment;
  std::optional<std::uint64_t> plain_count;
  std::optional<std::uint64_t> wide_count;
  const std::string sound = "a=first first first;b=second;";
};

TEST_F(ZipTest, ReadsStoredAndDeflatedEntriesAndAComment) {
  first.deflate();
  comment = "made by a test";
  EXPECT_EQ(read_all(archive()), sound);
}

TEST_F(ZipTest, AcceptsEachLayoutOfDataDescriptor) {
  const Member plain = first;
  for (const bool with_signature : {false, true}) {
    for (const unsigned width : {4U, 8U}) {
      first = plain;
      first.deflate();
      first.describe(with_signature, width);
      EXPECT_EQ(read_all(archive()), sound);
    }
  }
}

TEST_F(ZipTest, AcceptsZip64) {
  second.both([](Header& header) {
    header.extra =
        number(1, 2) + number(16, 2) + number(header.size, 8) + number(header.compressed, 8);
    header.size = header.compressed = see_zip64;
  });
  second.central.extra = number(1, 2) + number(24, 2) + second.central.extra.substr(4) +
                         number(first.bytes().size(), 8);
  second.offset = see_zip64;
  wide_count = 2;
  plain_count = 0xffff;
  EXPECT_EQ(read_all(archive()), sound);
}

TEST_F(ZipTest, RefusesALocalHeaderWithAnotherName) {
  first.local.name = "c";
  EXPECT_TRUE(refused(usage, "on its name"));
}

TEST_F(ZipTest, RefusesALocalHeaderWithAnotherSize) {
  first.local.size += 1;
  EXPECT_TRUE(refused(usage, "on its size"));
}

TEST_F(ZipTest, RefusesALocalHeaderWithAnotherCompressedSize) {
  first.local.compressed -= 1;
  EXPECT_TRUE(refused(usage, "on its size"));
}

TEST_F(ZipTest, RefusesALocalHeaderWithAnotherCrc) {
  first.local.crc ^= 1U;
  EXPECT_TRUE(refused(usage, "on its CRC"));
}

TEST_F(ZipTest, RefusesALocalHeaderWithAnotherMethod) {
  first.local.method = 8;
  EXPECT_TRUE(refused(usage, "on its compression"));
}

TEST_F(ZipTest, RefusesADescriptorThatDisagrees) {
  first.describe(true, 4);
  first.after[8] += 1;
  EXPECT_TRUE(refused(usage, "data descriptor"));
}

TEST_F(ZipTest, RefusesASecondNameInAnExtraField) {
  first.central.extra =
      number(0x7075, 2) + number(6, 2) + number(1, 1) + number(crc_of("a"), 4) + "c";
  EXPECT_TRUE(refused(usage, "second name"));
}

TEST_F(ZipTest, RefusesAZeroByteInAName) {
  first = Member(std::string("b\0.txt", 6), "");
  EXPECT_TRUE(refused(usage, "holds a zero byte"));
}

TEST_F(ZipTest, RefusesTwoZip64Fields) {
  first.central.extra = number(1, 4) + number(1, 4);
  EXPECT_TRUE(refused(usage, "two ZIP64 fields"));
}

TEST_F(ZipTest, RefusesADuplicateName) {
  second = Member("a", "other");
  EXPECT_TRUE(refused(usage, "duplicate entry"));
}

TEST_F(ZipTest, RefusesAnEntryInsideAnother) {
  first = Member("a", second.bytes());
  second.offset = 31;
  EXPECT_TRUE(refused(usage, "overlaps the next entry"));
}

TEST_F(ZipTest, RefusesAnEntryThatRunsIntoTheDirectory) {
  second.both([](Header& header) { header.compressed += 10; });
  EXPECT_TRUE(refused(usage, "overlaps the central directory"));
}

TEST_F(ZipTest, RefusesAnUnlistedFirstEntry) {
  first.listed = false;
  EXPECT_TRUE(refused(usage, "unlisted entry before"));
}

TEST_F(ZipTest, RefusesAnUnlistedLastEntry) {
  second.listed = false;
  EXPECT_TRUE(refused(usage, "unlisted entry after"));
}

TEST_F(ZipTest, RefusesBytesBefore) {
  EXPECT_TRUE(throws(usage, "not where its end record says", [&] { read_all("x" + archive()); }));
  before = "#!/bin/sh\n";
  EXPECT_TRUE(refused(usage, "before its first entry"));
}

TEST_F(ZipTest, RefusesBytesAfter) {
  EXPECT_TRUE(throws(usage, "bytes after its end record", [&] { read_all(archive() + "x"); }));
}

TEST_F(ZipTest, RefusesASecondArchiveInTheComment) {
  comment = archive();
  EXPECT_TRUE(refused(usage, "not where its end record says"));
}

TEST_F(ZipTest, RefusesAWrongCount) {
  plain_count = 1;
  EXPECT_TRUE(refused(usage, "declares 1 entries and lists 2"));
}

TEST_F(ZipTest, RefusesEndRecordsThatDisagree) {
  wide_count = 3;
  EXPECT_TRUE(refused(usage, "two end records disagree"));
}

TEST_F(ZipTest, RefusesTooManyEntriesBeforeReadingThem) {
  wide_count = limits::archive_entries + 1;
  plain_count = 0xffff;
  EXPECT_TRUE(refused(usage, "more than the limit"));
}

TEST_F(ZipTest, RefusesAHugeDeclaredSize) {
  first.central.extra = number(1, 2) + number(8, 2) + number(limits::unpacked + 1, 8);
  first.central.size = see_zip64;
  EXPECT_TRUE(refused(usage, "unpacks to more than the limit"));
}

TEST_F(ZipTest, RefusesEncryption) {
  first.both([](Header& header) { header.flags = 1; });
  EXPECT_TRUE(refused(usage, "encrypted"));
}

TEST_F(ZipTest, RefusesOtherMethods) {
  first.both([](Header& header) { header.method = 12; });
  EXPECT_TRUE(refused(usage, "compression method 12"));
}

TEST_F(ZipTest, StopsInflatingAtTheDeclaredSize) {
  first = Member("a", std::string(4 * limits::mib, 'x'));
  first.deflate();
  first.both([](Header& header) { header.size = 1000; });
  const std::string bytes = archive();
  const MemorySource source(bytes);
  const Zip zip(source);
  std::size_t passed = 0;
  EXPECT_TRUE(throws(integrity, "inflates past its declared size", [&] {
    zip.extract(zip.entries()[0], [&](std::string_view piece) { passed += piece.size(); });
  }));
  EXPECT_LE(passed, 1000U);
}

TEST_F(ZipTest, RefusesLessThanTheDeclaredSize) {
  first.deflate();
  first.both([](Header& header) { header.size += 1; });
  EXPECT_TRUE(refused(integrity, "not the declared 18"));
}

TEST_F(ZipTest, RefusesAFlippedByte) {
  first.data[3] = '?';
  EXPECT_TRUE(refused(integrity, "its CRC is"));
}

TEST_F(ZipTest, RefusesBytesHiddenAfterADeflateStream) {
  first.deflate();
  const std::string stream = first.data;
  for (std::size_t hidden = 1; hidden < 40; ++hidden) {
    first.replace_data(stream + std::string(hidden, 'x'));
    EXPECT_TRUE(refused(integrity, "does not end where")) << hidden;
  }
}

TEST_F(ZipTest, RefusesADeflateStreamCutShort) {
  first.deflate();
  first.replace_data(first.data.substr(0, first.data.size() - 1));
  EXPECT_TRUE(refused(integrity, "`a`"));
}

TEST_F(ZipTest, RefusesEveryTruncation) {
  const std::string whole = archive();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(throws(usage, "not a valid zip", [&] { read_all(whole.substr(0, size)); })) << size;
  }
}

TEST_F(ZipTest, NoFlippedBitChangesWhatIsRead) {
  first.deflate();
  const std::string whole = archive();
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string changed = whole;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << (bit % 8)));
    try {
      EXPECT_EQ(read_all(changed), sound) << bit;
    } catch (const Error& error) {
      EXPECT_TRUE(error.kind() == usage || error.kind() == integrity) << error.what();
    }
  }
}

TEST_F(ZipTest, InflatesAnySizeAndAnyMixOfBlocks) {
  std::mt19937 random(7);
  for (const std::size_t size : {0, 1, 7, 65'535, 65'536, 262'143, 262'144, 262'145, 524'288}) {
    for (const unsigned alphabet : {1U, 16U, 256U}) {
      std::string content(size, '\0');
      for (char& c : content) {
        c = static_cast<char>(random() % alphabet);
      }
      EXPECT_TRUE(read_all(make_zip({{"a", content}})) == "a=" + content + ";")
          << size << " " << alphabet;
    }
  }
}

const std::string info = "demo-1.0.dist-info/";

std::string wheel_with(std::vector<TestFile> files) {
  return make_wheel("demo", "1.0", "py3-none-any", std::move(files));
}

testing::AssertionResult not_a_wheel(const std::string& bytes, std::string_view part) {
  const MemorySource source(bytes);
  return throws(usage, part, [&] { const Wheel wheel(source); });
}

TEST(WheelTest, UnpacksWhatItsManifestDescribes) {
  const std::string bytes =
      wheel_with({{"demo/", ""}, {"demo/run", "#!/bin/sh\n", 0100755}, {"demo/a..b", ""}});
  const MemorySource source(bytes);
  const Wheel wheel(source);
  const TempDir folder;
  const Manifest manifest = wheel.unpack(folder.path());
  EXPECT_EQ(manifest.str(), wheel.manifest().str());
  ASSERT_EQ(manifest.files.size(), 4U);
  for (const auto& file : manifest.files) {
    EXPECT_EQ(digest_of(File::open(folder.path() / file.path)), file.sha256);
    EXPECT_EQ(stamp_of(folder.path() / file.path)->executable, file.path == "demo/run");
  }
  EXPECT_EQ(wheel.metadata().name, "demo");
  EXPECT_EQ(wheel.tag().str(), "py3-none-any");
}

TEST(WheelTest, RefusesPathsThatClimbOut) {
  for (const char* path : {"../x", "demo/../../x", "demo-1.0.data/scripts/../../../x", "../"}) {
    EXPECT_TRUE(not_a_wheel(wheel_with({{path, ""}}), "climbs outside")) << path;
  }
}

TEST(WheelTest, RefusesAbsolutePaths) {
  for (const char* path : {"/x", "C:/x", "c:x", "demo-1.0.data/data/C:/x"}) {
    EXPECT_TRUE(not_a_wheel(wheel_with({{path, ""}}), "is absolute")) << path;
  }
}

TEST(WheelTest, RefusesPathsThatSystemsReadDifferently) {
  for (const std::string& path : Strings{"..\\x", "a\nb", "\xff"}) {
    EXPECT_TRUE(not_a_wheel(wheel_with({{path, ""}}), "holds a backslash")) << path;
  }
  for (const char* path : {"a//b", "./a", ""}) {
    EXPECT_TRUE(not_a_wheel(wheel_with({{path, ""}}), "empty or `.` segment")) << path;
  }
}

TEST(WheelTest, RefusesAPathPastTheLimit) {
  EXPECT_TRUE(not_a_wheel(wheel_with({{std::string(1025, 'a'), ""}}), "longer than the limit"));
}

TEST(WheelTest, RefusesALink) {
  EXPECT_TRUE(not_a_wheel(wheel_with({{"demo/x", "/etc", 0120777}}), "symbolic link"));
}

TEST(WheelTest, RefusesAFileThatIsAlsoAFolder) {
  EXPECT_TRUE(not_a_wheel(wheel_with({{"a", ""}, {"a/b", ""}}), "both a file and a folder"));
}

TEST(WheelTest, RefusesAnUnknownDataFolder) {
  EXPECT_TRUE(not_a_wheel(wheel_with({{"demo-1.0.data/etc/x", ""}}), "none of the folders"));
}

TEST(WheelTest, RefusesAnEntryPointThatLeavesTheScriptsFolder) {
  for (const std::string name : {"../x", "/x", "..", "a\\b", "C:x"}) {
    const std::string text = "[console_scripts]\n" + name + " = demo:main\n";
    EXPECT_TRUE(not_a_wheel(wheel_with({{info + "entry_points.txt", text}}), "outside the scripts"))
        << name;
  }
}

TEST(WheelTest, RefusesAnEntryPointThatIsCode) {
  const std::string text = "[gui_scripts]\nx = demo:main(); print(1)\n";
  EXPECT_TRUE(not_a_wheel(wheel_with({{info + "entry_points.txt", text}}), "`module:function`"));
}

TEST(WheelTest, ReadsOnlyScriptEntryPoints) {
  const auto points =
      parse_entry_points("[other]\n../x = y\n[console_scripts]\n# note\nrun = a.b:c.d [extra]\n");
  ASSERT_EQ(points.size(), 1U);
  EXPECT_EQ(points[0].name + " " + points[0].module + " " + points[0].attribute, "run a.b c.d");
}

TEST(WheelTest, RefusesARecordThatPointsOutside) {
  for (const std::string path :
       {"../../../../x", "/x", "C:\\x", "\"a/./../../../../../x\"", R"(..\..\..\..\x)"}) {
    EXPECT_TRUE(
        not_a_wheel(wheel_with({{info + "RECORD", path + ",,\n"}}), "outside the environment"))
        << path;
  }
  const std::string zipped_back = wheel_with({{info + "RECORD", "../../../bin/x,,\n"}});
  EXPECT_NO_THROW(Wheel{MemorySource(zipped_back)});
}

TEST(WheelTest, RefusesMissingOrDoubledMetadata) {
  EXPECT_TRUE(not_a_wheel(make_zip({{"a", ""}}), "no .dist-info/METADATA"));
  EXPECT_TRUE(not_a_wheel(wheel_with({{"other-1.dist-info/METADATA", ""}}), "two .dist-info"));
}

TEST(WheelTest, RefusesMetadataForAnotherProject) {
  EXPECT_TRUE(not_a_wheel(make_zip({{info + "METADATA", "Name: pip\nVersion: 1.0\n"}}),
                          "not named for the project"));
}

TEST(WheelTest, RefusesAMissingOrNewerWheelFile) {
  const TestFile metadata{info + "METADATA", "Name: demo\nVersion: 1.0\n"};
  EXPECT_TRUE(not_a_wheel(make_zip({metadata}), "is missing"));
  EXPECT_TRUE(
      not_a_wheel(make_zip({metadata, {info + "WHEEL", "Wheel-Version: 2.0\n"}}), "only 1.x"));
}

TEST(WheelTest, OnlyWarnsOfAWrongRecord) {
  const auto warning = [](const std::string& recorded) {
    const std::string record = format_record(
        {{"a,\"b", record_hash(Digest::of(recorded)), "1"}, {info + "METADATA"}, {info + "WHEEL"}});
    const std::string bytes = wheel_with({{"a,\"b", "x"}, {info + "RECORD", record}});
    const MemorySource source(bytes);
    const Wheel wheel(source);
    return wheel.record_warning(wheel.manifest());
  };
  EXPECT_EQ(warning("x"), "");
  EXPECT_TRUE(mentions(warning("y"), "omits or misstates 1 file"));
}

}  // namespace
}  // namespace tfget
