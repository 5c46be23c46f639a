#include "registry/inspect/binary/binary.hpp"

#include "registry/inspect/binary/reader.hpp"
#include "tests/unit/isa/images.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

std::optional<Binary> read(std::string_view bytes) {
  return read_binary(MemorySource(bytes));
}

Strings exports_of(const Image& image) {
  Strings names;
  for_each_export(MemorySource(image.bytes), *read(image.bytes),
                  [&](std::string_view name) { names.emplace_back(name); });
  return names;
}

testing::AssertionResult is_refused(std::string_view bytes, std::string_view cause) {
  return throws(ErrorKind::usage, cause, [&] { read(bytes); });
}

TEST(Elf, ReadsEachWordSizeAndByteOrder) {
  struct Kind {
    unsigned machine;
    std::size_t word;
    bool big_endian;
    const char* arch;
  };
  for (const Kind kind :
       {Kind{62, 8, false, "x86_64"}, Kind{3, 4, false, "x86"}, Kind{22, 8, true, "s390x"},
        Kind{20, 4, true, "ppc"}, Kind{21, 8, false, "ppc64le"}}) {
    SCOPED_TRACE(kind.arch);
    const Image image = elf_image(kind.machine, kind.word, kind.big_endian);
    const Binary binary = *read(image.bytes);
    EXPECT_EQ(binary.arch, kind.arch);
    EXPECT_EQ(binary.bits, 8 * kind.word);
    EXPECT_TRUE(binary.is_library);
    EXPECT_EQ(binary.soname, "libdemo.so.1");
    EXPECT_EQ(binary.needed, Strings{"libc.so.6"});
    EXPECT_EQ(binary.run_path, (Strings{"$ORIGIN", "/opt"}));
    EXPECT_EQ(binary.version_needs.at("libc.so.6"), Strings{"GLIBC_2.17"});
    EXPECT_EQ(binary.version_definitions, Strings{"DEMO_1"});
    EXPECT_TRUE(binary.sections.at(1).executable);
    EXPECT_EQ(exports_of(image), Strings{"run"});
  }
}

TEST(Elf, ObjectFilesAndGpuCodeAreNotBinaries) {
  Image object = elf_image(62, 8, false);
  object.put(16, 2, {1});
  EXPECT_FALSE(read(object.bytes));
  EXPECT_FALSE(read(elf_image(190, 8, false).bytes));
}

TEST(Elf, DamageIsNamed) {
  const Image whole = elf_image(62, 8, false);
  EXPECT_TRUE(is_refused(whole.bytes.substr(0, 0x300), "cut short"));
  const auto with = [&](std::size_t at, std::size_t width, std::uint64_t value) {
    Image image = whole;
    image.put(at, width, {value});
    return image.bytes;
  };
  EXPECT_TRUE(is_refused(with(4, 1, 9), "word size"));
  EXPECT_TRUE(is_refused(with(56, 2, 5000), "5000 segments"));
  EXPECT_TRUE(is_refused(with(elf_dynamic_at + 8, 8, 0x9999), "outside its string table"));
  EXPECT_TRUE(is_refused(with(elf_dynamic_at + 56, 8, 0x9999), "address 0x9999"));
}

TEST(Pe, ReadsBothWordSizes) {
  for (const std::size_t word : {4, 8}) {
    const Image image = pe_image(word);
    const Binary binary = *read(image.bytes);
    EXPECT_EQ(binary.format, BinaryFormat::pe);
    EXPECT_EQ(binary.arch, word == 8 ? "x86_64" : "x86");
    EXPECT_EQ(binary.bits, 8 * word);
    EXPECT_EQ(binary.soname, "demo.dll");
    EXPECT_EQ(binary.needed, Strings{"KERNEL32.dll"});
    EXPECT_EQ(binary.delayed, Strings{"nvcuda.dll"});
    EXPECT_TRUE(binary.section(".text")->executable);
    EXPECT_EQ(exports_of(image), Strings{"run"});
  }
}

TEST(Pe, ATruncatedFileNamesItsSection) {
  EXPECT_TRUE(is_refused(pe_image(8).bytes.substr(0, 0x300), "section `.rdata`"));
}

TEST(Binary, OtherFilesAreNotErrors) {
  EXPECT_FALSE(read(""));
  EXPECT_FALSE(read("#!/bin/sh\n"));
  EXPECT_FALSE(read("MZ" + std::string(200, 'x')));
}

TEST(FieldReader, OverlappingNamesCannotMultiplyTheWork) {
  const std::string bytes = std::string(100'000, 'a') + '\0';
  const MemorySource source(bytes);
  FieldReader reader(source);
  EXPECT_TRUE(throws(ErrorKind::usage, "within 1024", [&] { reader.name(0, 1024); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "far more than its size", [&] {
    for (std::uint64_t at = 0; at < 100; ++at) {
      reader.name(at, bytes.size());
    }
  }));
}

}  // namespace
}  // namespace tfget
