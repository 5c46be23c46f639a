#include <algorithm>

#include <map>
#include <random>

#include "schema/archive/pack/reader.hpp"
#include "schema/archive/pack/writer.hpp"
#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

using Files = std::map<std::string, std::string>;

/// Runs of noise, each repeated, so that it compresses as code does.
std::string content(std::mt19937& random, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    std::string run(1 + random() % 300, '\0');
    std::ranges::generate(run, [&] { return static_cast<char>(random()); });
    for (auto copies = 1 + random() % (1 + size / 4000); copies > 0; --copies) {
      bytes += run;
    }
  }
  bytes.resize(size);
  return bytes;
}

Manifest manifest_of(const Files& files) {
  Manifest manifest;
  for (const auto& [path, bytes] : files) {
    FileHasher hasher;
    hasher.update(bytes);
    manifest.files.push_back(hasher.finish(path, bytes.size() % 2 == 1));
  }
  return manifest;
}

PackPromise promise_of(std::string_view pack, const Manifest& manifest) {
  return {pack.size(), Digest::of(manifest.str()), manifest.str().size()};
}

std::string frame_of(std::string_view bytes) {
  std::string frame;
  encode_frame(
      bytes.size(), [&](const ByteSink& sink) { sink(bytes); },
      [&](std::string_view piece) { frame += piece; });
  return frame;
}

/// A pack of one chunk, whatever the manifest and the frame are.
std::string forged(const Manifest& manifest, std::size_t pieces, const std::string& frame) {
  return PackIndex{manifest, {}, {{.piece_count = pieces, .frame_size = frame.size()}}}.head() +
         frame;
}

class Pack : public testing::Test {
 protected:
  std::string pack_of(const Files& files, const Manifest& manifest) {
    const TempDir work;
    for (const auto& [path, bytes] : files) {
      write_file(work.path() / "files" / path, bytes, FileMode::plain, Durability::casual);
    }
    const Digest digest =
        write_pack(manifest, work.path() / "files", work.path() / "pack", m_silent);
    std::string pack = read_file(work.path() / "pack", limits::gib);
    EXPECT_EQ(digest, Digest::of(pack));
    return pack;
  }

  void expect_round_trip(const Files& files) {
    const Manifest manifest = manifest_of(files);
    const std::string pack = pack_of(files, manifest);
    discard(out());
    EXPECT_EQ(read_pack(MemorySource(pack), promise_of(pack, manifest), out()).str(),
              manifest.str());
    for (const auto& [path, bytes] : files) {
      EXPECT_TRUE(read_file(out() / path, limits::gib) == bytes) << path;
      EXPECT_EQ(stamp_of(out() / path)->executable, bytes.size() % 2 == 1) << path;
    }
  }

  static testing::AssertionResult refused(const std::string& pack, const Manifest& manifest,
                                          std::string_view words) {
    return throws(ErrorKind::integrity, words,
                  [&] { read_pack(MemorySource(pack), promise_of(pack, manifest)); });
  }

  Path out() const { return m_folder.path() / "out"; }

 private:
  TempDir m_folder;
  Reporter m_silent;
};

TEST_F(Pack, SeededTreesComeBackByteForByte) {
  for (unsigned seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Files files;
    for (unsigned number = 0; number < seed; ++number) {
      const std::size_t size = random() % 4 == 0 ? 0 : random() % (std::size_t{1} << random() % 20);
      files[fmt::format("{}{}/f{}", random() % 3, random() % 2 == 0 ? "/é x" : "", number)] =
          content(random, size);
    }
    expect_round_trip(files);
  }
}

TEST_F(Pack, FilesMayEndAtAndBesideABlocksEnd) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  constexpr std::size_t block = Manifest::block_size;
  expect_round_trip({{"a", content(random, block)},
                     {"b", ""},
                     {"c", content(random, block + 1)},
                     {"d", content(random, 2 * block)},
                     {"e", ""}});
}

TEST_F(Pack, LinksAreOnlyDescribed) {
  const Files files{{"lib/a.so.1", "code"}};
  Manifest manifest = manifest_of(files);
  manifest.files.insert(manifest.files.begin(), {.path = "lib/a.so", .link = "a.so.1"});
  const std::string pack = pack_of(files, manifest);
  EXPECT_EQ(read_pack(MemorySource(pack), promise_of(pack, manifest), out()).files[0].link,
            "a.so.1");
  EXPECT_EQ(list_folder(out() / "lib"), std::vector{out() / "lib/a.so.1"});
}

TEST_F(Pack, NoChangedOrMissingByteGivesOtherFiles) {
  const Files files{{"a", "the first file, the first file"}, {"b/c", "the second"}};
  const Manifest manifest = manifest_of(files);
  const std::string pack = pack_of(files, manifest);
  std::size_t harmless = 0;
  for (std::size_t at = 0; at < pack.size(); ++at) {
    EXPECT_TRUE(refused(pack.substr(0, at), manifest, "")) << at;
    std::string changed = pack;
    changed[at] = static_cast<char>(changed[at] ^ 0x10);
    if (!refused(changed, manifest, "")) {
      // zstd has a few bits that it does not read.
      ++harmless;
      discard(out());
      read_pack(MemorySource(changed), promise_of(changed, manifest), out());
      EXPECT_EQ(read_file(out() / "a", 99) + read_file(out() / "b/c", 99),
                files.at("a") + files.at("b/c"));
    }
  }
  EXPECT_LT(harmless, 5U);
}

TEST_F(Pack, AChunkHoldsExactlyItsPieces) {
  const Manifest manifest = manifest_of({{"a", "one"}, {"b", "two"}});
  const auto with = [&](const std::string& frame) { return forged(manifest, 2, frame); };
  EXPECT_FALSE(refused(with(frame_of("onetwo")), manifest, ""));
  EXPECT_TRUE(refused(with(frame_of("onetwO")), manifest, "`b` does not match its digest"));
  EXPECT_TRUE(refused(with(frame_of("onetw")), manifest, "cut short"));
  EXPECT_TRUE(
      refused(with(frame_of("onetwo" + std::string(5'000'000, 'x'))), manifest, "more than"));
  EXPECT_TRUE(refused(with(frame_of("one") + frame_of("two")), manifest, "follow the end"));
  EXPECT_TRUE(
      refused(with("\x27" + frame_of("onetwo").substr(1)), manifest, "not of a zstd frame"));
  EXPECT_TRUE(refused(forged(manifest, 1, frame_of("one")), manifest, "do not add up"));
  EXPECT_TRUE(refused(forged(manifest, 3, frame_of("onetwo")), manifest, "do not match the files"));
  // A window of 1 GiB, and then one raw block.
  const std::string greedy("\x28\xb5\x2f\xfd\x00\xa0\x31\x00\x00onetwo", 15);
  EXPECT_TRUE(refused(with(greedy), manifest, "too much memory"));
}

TEST_F(Pack, OnlyThePromisedManifestIsRead) {
  const Files files{{"a", "one"}};
  EXPECT_TRUE(refused(pack_of(files, manifest_of(files)), manifest_of({{"b", "one"}}),
                      "its manifest does not match its digest"));
}

TEST_F(Pack, ASignedManifestIsHeldToAnArchivesRules) {
  const auto refused_files = [](std::vector<ManifestFile> files, std::string_view words) {
    const Manifest manifest{std::move(files)};
    return refused(forged(manifest, 1, frame_of("")), manifest, words);
  };
  const auto large = [](const char* path, std::size_t blocks) {
    return ManifestFile{
        .path = path, .size = blocks * Manifest::block_size, .blocks = std::vector<Digest>(blocks)};
  };
  EXPECT_TRUE(refused_files({{"../a"}}, "climbs outside"));
  EXPECT_TRUE(refused_files({{"a"}, {"a"}}, "listed twice"));
  EXPECT_TRUE(refused_files({{.path = "a", .link = "b"}, {"a-"}, {"a/c"}}, "a file and a folder"));
  EXPECT_TRUE(refused_files({{.path = "a/b", .link = "../../c"}}, "outside the archive"));
  EXPECT_TRUE(refused_files({large("a", 8193)}, "more than the limit"));
  const Manifest five{{large("a", 5)}};
  EXPECT_TRUE(refused(forged(five, 5, frame_of("")), five, "a chunk holds more than the limit"));
}

TEST_F(Pack, AFolderHoldsOnlyChunksThatAreWholeAndRight) {
  const Files files{{"a", "one"}, {"b", "two"}};
  const Manifest manifest = manifest_of(files);
  const std::string pack = pack_of(files, manifest);
  const PackPromise promise = promise_of(pack, manifest);
  const auto holds = [&] {
    const PackReader reader(
        PackIndex::parse(pack.substr(0, PackIndex::head_size(pack, promise)), promise), out());
    return reader.holds(reader.index().chunks.at(0));
  };
  EXPECT_FALSE(holds());
  for (const char* damaged : {"twO", "tw", "two and more"}) {
    read_pack(MemorySource(pack), promise, out());
    EXPECT_TRUE(holds());
    write_file(out() / "b", damaged, FileMode::executable, Durability::casual);
    EXPECT_FALSE(holds()) << damaged;
  }
}

}  // namespace
}  // namespace tfget
