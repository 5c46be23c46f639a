#include <gtest/gtest.h>

#include "client/mirror/tar.hpp"
#include "client/sources/mirror_layout.hpp"

namespace tfget {
namespace {

TEST(MirrorPath, FindsTheTreeAndTheBlob) {
  const BlobId blob = BlobId::of("content");
  const MirrorPath path = MirrorPath::try_parse("more/12/" + blob.path()).value();
  EXPECT_EQ(path.tree, 12U);
  EXPECT_EQ(path.blob, blob.sha256);
  EXPECT_FALSE(MirrorPath::try_parse("targets/projects/ab.demo.json").value().blob);
}

TEST(MirrorPath, RefusesWhatNoMirrorHas) {
  for (const char* path :
       {"", "/metadata/a", "metadata/../a", "metadata//a", "metadata\\a", "more/0/root.json",
        "more/01/root.json", "more/1/more/1/root.json", "blobs/sha256/12", ".lock"}) {
    EXPECT_FALSE(MirrorPath::try_parse(path)) << path;
  }
}

TEST(MirrorMarker, AnIdCannotNameAnotherFolder) {
  EXPECT_THROW(
      MirrorMarker::parse(R"({"format": 1, "id": "../../../../../../../../../../xy"})", ""), Error);
}

TEST(PartSize, TakesDecimalAndBinaryUnits) {
  EXPECT_EQ(parse_part_size("700M"), 700'000'000U);
  EXPECT_EQ(parse_part_size("2 GiB"), 2 * limits::gib);
  EXPECT_EQ(parse_part_size("4096"), 4096U);
  for (const char* text : {"", "0", "999", "-1G", "1.5G", "1X", "5000i", "99999999999999G"}) {
    EXPECT_THROW(parse_part_size(text), Error) << text;
  }
}

TEST(Parts, AStreamThatFillsItsLastPartLeavesNoEmptyOne) {
  const TempDir folder;
  PartWriter writer(folder.path() / "out", 4);
  writer.write("abcde");
  writer.write("fgh");
  ASSERT_EQ(writer.commit().size(), 2U);
  PartReader reader(folder.path() / "out.002");
  EXPECT_EQ(reader.read(), "abcd");
  EXPECT_EQ(reader.read(), "efgh");
  EXPECT_EQ(reader.read(), "");
}

TEST(Parts, AnUnfinishedExportLeavesNothing) {
  const TempDir folder;
  {
    PartWriter writer(folder.path() / "out", 4096);
    TarWriter(writer).add("root.json", MemorySource(std::string(3 * limits::mib / 2, 'x')));
  }
  EXPECT_TRUE(list_folder(folder.path()).empty());
}

TEST(Tar, KeepsLongNamesAcrossParts) {
  const TempDir folder;
  const std::string name = "targets/projects/" + std::string(200, 'n');
  const std::string content(5000, 'c');
  PartWriter parts(folder.path() / "out", 1000);
  TarWriter writer(parts);
  writer.add(name, MemorySource(content));
  writer.finish();
  PartReader input(parts.commit().front());
  TarReader reader(input);
  EXPECT_EQ(reader.next().value().path, name);
  std::string read;
  reader.read([&](std::string_view piece) { read += piece; });
  EXPECT_EQ(read, content);
  EXPECT_FALSE(reader.next());
}

}  // namespace
}  // namespace tfget
