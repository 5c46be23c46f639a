#include "schema/archive/unpack.hpp"

#include <algorithm>
#include <random>

#include "schema/archive/early_unpack.hpp"
#include "schema/archive/record.hpp"
#include "schema/archive/relay.hpp"
#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"
#include "tests/unit/support/zip_writer.hpp"

namespace tfget {
namespace {

std::string noise(std::size_t size, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
  return bytes;
}

TEST(Relay, GivesEverySinkEveryByteInOrder) {
  const std::string bytes = noise(5 * limits::mib + 17);
  std::string first;
  std::string second;
  Relay relay({[&](std::string_view piece) { first += piece; },
               [&](std::string_view piece) { second += piece; }});
  MemorySource(bytes).stream(0, bytes.size(), [&](std::string_view piece) { relay.write(piece); });
  relay.finish();
  EXPECT_TRUE(first == bytes && second == bytes);
}

TEST(Relay, PassesOnTheFailureOfASink) {
  Relay relay(
      {[](std::string_view) {}, [](std::string_view) { fail(ErrorKind::failure, "full"); }});
  EXPECT_TRUE(throws(ErrorKind::failure, "full", [&] {
    relay.write(std::string(8 * limits::mib, 'x'));
    relay.finish();
  }));
}

TEST(Describing, GivesOneManifestWhateverThreadsHashIt) {
  const std::string piece = noise(limits::mib);
  for (const std::uint64_t pieces : {9, 48}) {
    const auto produce = [&](const ByteSink& sink) {
      for (std::uint64_t i = 0; i < pieces; ++i) {
        sink(piece);
      }
    };
    FileHasher hasher;
    produce([&](std::string_view bytes) { hasher.update(bytes); });
    const ManifestFile expected = hasher.finish("a", false);
    const ZipEntry entry{.name = "a", .size = pieces * piece.size()};
    const ManifestFile all = write_described(entry, nullptr, Hashing::all, produce);
    EXPECT_EQ(Manifest{{all}}.str(), Manifest{{expected}}.str());
    EXPECT_EQ(write_described(entry, nullptr, Hashing::once, produce).blocks, expected.blocks);
  }
}

class Arriving : public testing::Test {
 protected:
  void arrive(EarlyUnpack& early, std::string_view bytes) {
    File file = File::append_to(download);
    MemorySource(bytes).stream(0, bytes.size(), [&](std::string_view piece) {
      file.write(piece);
      early.grow_to(file.size());
    });
  }
  /// The manifest that unpacking gives after `early`, which must be that of `bytes` and of the
  /// disk.
  void expect_unpacked(const std::string& bytes, std::vector<EarlyFile> early) {
    const MemorySource source(bytes);
    const Zip zip(source);
    const Manifest manifest = unpack_zip(zip, files, Hashing::all, std::move(early));
    EXPECT_EQ(manifest.str(), unpack_zip(zip, {}).str());
    for (const ManifestFile& file : manifest.files) {
      EXPECT_EQ(digest_of(File::open(files / file.path)), file.sha256);
      EXPECT_EQ(stamp_of(files / file.path).value().executable, file.executable);
    }
    EXPECT_EQ(files_under(files).size(), manifest.files.size());
  }

  const TempDir folder;
  const Path download = folder.path() / "download";
  const Path files = folder.path() / "files";
  const std::string large = noise(1200 * limits::kib);
};

TEST_F(Arriving, FilesAreWrittenOnceWithTheirModes) {
  const std::string zip =
      make_zip({{"a/b/c.py", "c"}, {"a/", ""}, {"a/lib.so", large, 0100755}, {"empty", ""}});
  EarlyUnpack early(download, files, Hashing::all);
  arrive(early, zip);
  auto written = early.finish();
  EXPECT_EQ(written.size(), 3U);
  expect_unpacked(zip, std::move(written));
}

TEST_F(Arriving, ADownloadThatStartsOverTakesBackAll) {
  const std::string zip = make_zip({{"a", "right"}, {"b", large}});
  EarlyUnpack early(download, files, Hashing::all);
  arrive(early, make_zip({{"a", "wrong"}, {"b", large}}));
  early.grow_to(0);
  File::append_to(download).clear();
  arrive(early, zip);
  auto written = early.finish();
  EXPECT_TRUE(written.empty());
  expect_unpacked(zip, std::move(written));
}

TEST_F(Arriving, WhatTheDirectoryDoesNotConfirmIsDropped) {
  EarlyUnpack early(download, files, Hashing::all);
  arrive(early, make_zip({{"b", large}, {"unlisted", "x"}}));
  auto written = early.finish();
  EXPECT_EQ(written.size(), 2U);
  expect_unpacked(make_zip({{"b", large}}), std::move(written));
}

TEST_F(Arriving, APathOutsideTheFolderIsNotWritten) {
  EarlyUnpack early(download, files, Hashing::all);
  arrive(early, make_zip({{"b", large}, {"../outside", "x"}}));
  EXPECT_TRUE(early.finish().empty());
  EXPECT_EQ(list_folder(folder.path()), std::vector{download});
}

TEST_F(Arriving, ABombWaitsForTheDigest) {
  const std::string zip = make_zip({{"bomb", std::string(40 * limits::mib, '\0')}, {"b", large}});
  const auto written = [&] { return stamp_of(files / "bomb").value_or(FileStamp()).size; };
  {
    EarlyUnpack early(download, files, Hashing::all);
    arrive(early, zip);
    while (written() < 14 * zip.size()) {
      std::this_thread::yield();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  EXPECT_LE(written(), 16 * zip.size());
}

TEST_F(Arriving, AWholeDigestIsTakenOnTrustOnlyIfRecordAndSignatureAgree) {
  const std::string content(Manifest::block_size + 1, 'x');
  for (const Digest& recorded : {Digest::of(content), Digest::of("another")}) {
    const std::string bytes = make_wheel(
        "demo", "1.0", "py3-none-any",
        {{"big", content}, {"demo-1.0.dist-info/RECORD", "big," + record_hash(recorded) + ",\n"}});
    const MemorySource source(bytes);
    const Wheel wheel(source);
    const std::string truth = wheel.manifest().str();
    for (const Digest& signed_manifest : {Digest::of(truth), Digest()}) {
      discard(files);
      Manifest manifest = unpack_zip(wheel.zip(), files, Hashing::once);
      complete_manifest(manifest, wheel, files, signed_manifest);
      EXPECT_EQ(manifest.str(), truth);
    }
  }
}

}  // namespace
}  // namespace tfget
