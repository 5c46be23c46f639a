#include "registry/inspect/artifact.hpp"
#include "registry/inspect/artifact_name.hpp"
#include "registry/inspect/fatbin.hpp"
#include "registry/inspect/inspect.hpp"
#include "registry/inspect/leaks.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/providers.hpp"
#include "schema/base/files.hpp"
#include "schema/compat/cuda.hpp"
#include "tests/unit/support/expect.hpp"
#include "tests/unit/support/zip_writer.hpp"

namespace tfget {
namespace {

using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

std::string number(std::uint64_t value, unsigned width) {
  std::string bytes;
  for (unsigned i = 0; i < width; ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? value->str() : "";
}

std::string entry(unsigned kind, unsigned arch, std::uint64_t flags = 0,
                  const std::string& payload = "payload.", std::size_t unpacked = 0) {
  return number(kind, 2) + number(0x101, 2) + number(64, 4) + number(payload.size(), 8) +
         number(0, 8) + number(7, 2) + number(8, 2) + number(arch, 4) + number(0, 8) +
         number(flags | 0x11U, 8) + number(0, 8) + number(unpacked, 8) + payload;
}

std::string container(const std::string& entries) {
  return number(0x0010'0001'ba55'ed50, 8) + number(entries.size(), 8) + entries;
}

std::vector<Fatbin> fatbins_in(const std::string& bytes) {
  std::vector<Fatbin> found;
  for_each_fatbin(MemorySource(bytes), 0, bytes.size(),
                  [&](const Fatbin& fatbin) { found.push_back(fatbin); });
  return found;
}

TEST(Fatbins, GiveTargetsWithTheirSuffixes) {
  const auto found =
      fatbins_in(container(entry(2, 61) + entry(2, 90, 0x100000) + entry(2, 100, 0x1200000) +
                           entry(8, 75) + entry(1, 120, 0x8000)));
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(Json(found[0].targets.sass).dump(), R"(["6.1","9.0a","10.0f"])");
  EXPECT_EQ(Json(found[0].targets.ptx).dump(), R"(["12.0"])");
  EXPECT_EQ(text_of(found[0].ptx_version), "8.7");
}

TEST(Fatbins, AreFoundAtAnyOffset) {
  const std::string one = container(entry(2, 75));
  for (const std::size_t edge : {24, 256, 256 * 1024, 256 * 1025}) {
    for (std::size_t gap = edge - 24; gap < edge + 8; ++gap) {
      const std::string spaced = std::string(gap, '\xed').append(one);
      EXPECT_EQ(fatbins_in(spaced + spaced).size(), 2U) << gap;
    }
  }
}

TEST(Fatbins, AreNotFoundInPayloadsOrInLookalikes) {
  const std::string one = container(entry(2, 75));
  EXPECT_EQ(fatbins_in(container(entry(2, 80, 0, one))).size(), 1U);
  EXPECT_EQ(fatbins_in(container(std::string(64, '\0')) + one).size(), 1U);
  for (std::size_t size = 0; size < one.size(); ++size) {
    EXPECT_TRUE(fatbins_in(one.substr(0, size)).empty()) << size;
  }
}

TEST(Fatbins, TellTheToolkitFromACubin) {
  const auto toolkit = [](const std::string& payload, std::uint64_t flags, std::size_t unpacked) {
    const std::string bytes = container(entry(2, 75, flags, payload, unpacked));
    return text_of(read_cubin_toolkit(MemorySource(bytes), *fatbins_in(bytes).at(0).cubin));
  };
  const std::string old = "\177ELF" + std::string(16, '\0') + number(122, 4);
  const std::string noted = old + "Cuda compilation tools, release 13.1, V13.1.80";
  const std::size_t size = noted.size();
  EXPECT_EQ(toolkit(old, 0, 0), "12.2");
  EXPECT_EQ(toolkit(noted, 0, 0), "13.1");
  EXPECT_EQ(toolkit("\xf0" + number(size - 15, 1) + noted, 0x2000, size), "13.1");
  EXPECT_EQ(toolkit("\x28\xb5\x2f\xfd\x20" + number(size, 1) + number(size * 8 + 1, 3) + noted,
                    0x8000, size),
            "13.1");
  EXPECT_EQ(toolkit(noted, 0x8000, size), "");
}

TEST(LibraryFacts, NamesTellCudaAsFarAsTheyCan) {
  for (const auto& [name, cuda] : Pairs{{"libcudart.so.9.0", "9.0"},
                                        {"libcudart-80664282.so.10.2", "10.2"},
                                        {"libcudart.so.11.0", "11"},
                                        {"libcublas.so.10", "10"},
                                        {"libcufft.so.10.0", "10.0"},
                                        {"libcufft.so.11", ""},
                                        {"libcurand.so.10", ""},
                                        {"libcudnn.so.9", ""},
                                        {"cudart64_101.dll", "10.1"},
                                        {"cudart64_110.dll", "11"},
                                        {"cublas64_90.dll", "9.0"},
                                        {"nvrtc64_120_0.dll", "12"}}) {
    EXPECT_EQ(text_of(cuda_in_soname(name)), cuda) << name;
  }
  for (const auto& [ptx, cuda] :
       Pairs{{"6.3", "10.0"}, {"7.8", "11.8"}, {"8.5", "12.5"}, {"8.7", "12.8"}, {"9.4", "13.4"}}) {
    EXPECT_EQ(first_cuda_with_ptx(NumericVersion::parse(ptx)).str(), cuda);
  }
}

TEST(LibraryFacts, SymbolVersionsGiveRuntimeLevels) {
  EXPECT_EQ(text_of(glibc_of_symbol_version("GLIBC_2.2.5")), "2.2.5");
  EXPECT_EQ(text_of(glibc_of_symbol_version("GLIBC_ABI_DT_RELR")), "2.36");
  EXPECT_EQ(text_of(glibc_of_symbol_version("GLIBC_PRIVATE")), "");
  EXPECT_EQ(text_of(glibcxx_of_symbol_version("CXXABI_1.3.11")), "3.4.23");
  EXPECT_EQ(text_of(glibcxx_of_symbol_version("CXXABI_TM_1")), "");
}

TEST(ProvidersTest, FollowMarkersAndExtras) {
  Build build{.tag = Tag::parse("cp311-cp311-manylinux2014_x86_64"),
              .requires_dist = {"nvidia-cublas-cu12==12.1; platform_system == 'Linux'",
                                "nvidia-cufft-cu12; platform_system == 'Windows'",
                                "nvidia-cudnn-cu12<10,>=9.8; extra == 'and_cuda'",
                                "cuda-toolkit[curand]==13.*", "pyarrow", "my-solver",
                                "not a requirement!"}};
  const Providers providers(build);
  for (const auto& [library, package] : Pairs{{"libcublasLt.so.12", "nvidia-cublas-cu12 "},
                                              {"libcufft.so.11", ""},
                                              {"libcudnn_ops.so.9", "nvidia-cudnn-cu12 and-cuda"},
                                              {"libcurand.so.10", "cuda-toolkit "},
                                              {"libcusparse.so.12", ""},
                                              {"libarrow_python.so", "pyarrow "},
                                              {"libarrowhead.so", ""}}) {
    const Dependency* found = providers.of_library(library);
    EXPECT_EQ(found != nullptr ? found->requirement.name + " " + found->extra : "", package)
        << library;
  }
  EXPECT_NE(providers.of_library("libx.so", {"$ORIGIN/../my_solver/lib"}), nullptr);
  EXPECT_EQ(text_of(providers.named("nvidia-cudnn")->floor()), "9.8");
  build.tag.platforms = {"linux_x86_64"};
  EXPECT_EQ(Providers(build).of_library("libarrow.so.1"), nullptr);
}

std::string leaks_in(const std::string& file, std::string_view bytes, std::size_t piece = 1000) {
  LeakScanner scanner(file);
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    scanner.update(bytes.substr(at, piece));
  }
  std::string found;
  for (const auto& leak : scanner.finish()) {
    found += fmt::format("{} {} {};", leak.user, leak.path, leak.count);
  }
  return found;
}

TEST(Leaks, AreFoundOnEverySystem) {
  for (const auto& [text, leaks] :
       Pairs{{"/home/ann/tf/a.cc\n/home/ann", "ann /home/ann/tf/a.cc 2;"},
             {"-I/home/ann/include", "ann /home/ann/include 1;"},
             {"file:///Users/bo/x", "bo //Users/bo/x 1;"},
             {R"(C:\Users\Cy Doe\a.pdb)", R"(Cy Doe C:\Users\Cy Doe\a.pdb 1;)"},
             {R"(c:\\users\\di\\a)", R"(di c:\\users\\di\\a 1;)"},
             {"https://example.org/home/news", ""},
             {"/home/user/x /home/$USER /home/ /Users.txt /api/Users/7", ""}}) {
    EXPECT_EQ(leaks_in("a.so", text), leaks) << text;
  }
}

TEST(Leaks, DoNotDependOnHowTheBytesArrive) {
  std::string bytes;
  for (std::size_t gap = 0; gap < 300; ++gap) {
    bytes.append(gap, '\0').append("/home/ann/x\n");
  }
  for (const std::size_t piece : {1, 7, 250, 4096}) {
    EXPECT_EQ(leaks_in("a.so", bytes, piece), "ann /home/ann/x 300;");
  }
}

TEST(Leaks, AreNotTakenFromProse) {
  const std::string script =
      "#!/home/ann/bin/python\n\"\"\"Try\n/home/bo/x\n\"\"\"\n# /home/cy/x\n"
      "INFO = \"\"\"\n/home/di/x\n\"\"\"\nCC = '/home/ed/cc'\n";
  EXPECT_EQ(leaks_in("a.py", script),
            "ann /home/ann/bin/python 1;di /home/di/x 1;ed /home/ed/cc 1;");
  EXPECT_EQ(leaks_in("include/sqlite3.h", "/home/fred/data.db"), "");
  EXPECT_EQ(leaks_in("cuda_config.h", "\"/home/ann/cuda\""), "ann /home/ann/cuda 1;");
}

TEST(Leaks, AreMergedIntoAShortList) {
  std::vector<Leak> leaks = {{"u3", "/home/u3/b", "b", 50}};
  for (std::uint64_t i = 0; i < 20; ++i) {
    leaks.push_back({fmt::format("u{}", i), "/home/a", "a", i});
  }
  const auto merged = merge_leaks(leaks);
  ASSERT_EQ(merged.size(), 8U);
  EXPECT_EQ(merged[0].path + " " + std::to_string(merged[0].count), "/home/u3/b 53");
}

TEST(Names, ARenamedWheelGetsItsOwnBack) {
  const Metadata metadata = Metadata::parse("Name: tf-gpu\nVersion: 1.12.0\n");
  const Tag inner = Tag::parse("cp36-cp36m-linux_x86_64");
  const std::string stem = "tf_gpu-1.12.0-cp36-cp36m-manylinux1_x86_64";
  for (const char* ending : {".whl", " (1).whl", "(2).whl", "-1.whl", "_1.whl", " 2.whl",
                             " - Copy.whl", ".whl.1", ".whl.zip", ".zip", ".whl?raw=true"}) {
    EXPECT_EQ(true_wheel_name(stem + ending, metadata, inner).str(), stem + ".whl") << ending;
  }
  for (const char* name : {"download", "tf.whl", "tf-1.12-gpu-cuda10-avx2.whl", ".."}) {
    EXPECT_EQ(true_wheel_name(name, metadata, inner).str(),
              "tf_gpu-1.12.0-cp36-cp36m-linux_x86_64.whl")
        << name;
  }
}

TEST(Names, ALibrarysAreGuessed) {
  for (const auto& [filename, title] : Pairs{
           {"libtensorflow-gpu-windows-x86_64-1.10.0-avx2cuda92cudnn72.7z", "libtensorflow 1.10.0"},
           {"libtensorflow-cpu-linux-x86_64-2.4.0-rc3 (1).tar.gz", "libtensorflow 2.4.0rc3"},
           {"libtorch-cxx11-abi-shared-with-deps-2.7.1%2Bcpu.zip", "libtorch 2.7.1"},
           {"my_solver-cuda-10.1-v3.2.tgz", "my-solver 3.2"},
           {"libtensorflow_cc.so.1.14.0", "libtensorflow-cc 1.14.0"},
           {"tensorflow.dll", "tensorflow "}}) {
    const NameGuess guess = guess_library_name(filename);
    EXPECT_EQ(guess.name + " " + text_of(guess.version), title);
  }
}

class Artifacts : public testing::Test {
 protected:
  Path save(const std::string& name, const std::string& bytes) const {
    write_file(m_folder.path() / name, bytes, FileMode::plain, Durability::casual);
    return m_folder.path() / name;
  }
  testing::AssertionResult refused(const std::string& name, const std::string& bytes,
                                   std::string_view part) const {
    return throws(ErrorKind::usage, part, [&] { Artifact::open(save(name, bytes)).inspect(); });
  }

  TempDir m_folder;
  const std::string m_wheel =
      make_wheel("demo", "1.0", "py3-none-any", {{"demo.py", "P = '/home/ann/x'"}},
                 "Requires-Python: >=3\nRequires-Dist: six\n");
};

TEST_F(Artifacts, AWheelIsTakenOutOfAnArchive) {
  const std::string zip = make_zip({{"out/demo (1).whl", m_wheel}, {"__MACOSX/._demo.whl", "x"}});
  const Artifact artifact = Artifact::open(save("build.zip", zip));
  EXPECT_TRUE(artifact.is_wheel());
  EXPECT_EQ(artifact.filename(), "demo-1.0-py3-none-any.whl");
  EXPECT_EQ(read_file(artifact.file(), limits::mib), m_wheel);
}

TEST_F(Artifacts, AnUnpackedWheelReadsTheSameButForLeaks) {
  Build packed = Artifact::open(save("demo.whl", m_wheel)).inspect();
  EXPECT_EQ(packed.requires_dist, Strings{"six"});
  EXPECT_EQ(packed.requires_python, ">=3");
  const Json json = packed.to_json();
  EXPECT_EQ(Build::from_json(json.view()).leaks.at(0).user, "ann");
  packed.leaks.clear();
  const MemorySource source(m_wheel);
  const Wheel wheel(source);
  const Path folder = m_folder.path() / "unpacked";
  EXPECT_EQ(inspect_unpacked(wheel.metadata(), wheel.tag(), wheel.unpack(folder), folder).to_json(),
            packed.to_json());
}

TEST_F(Artifacts, HintsMayNotRenameAWheel) {
  const Path path = save("demo.whl", m_wheel);
  EXPECT_TRUE(Artifact::open(path, {"Demo", "1"}).is_wheel());
  EXPECT_TRUE(throws(ErrorKind::usage, "a wheel of demo 1.0",
                     [&] { Artifact::open(path, {"demo", "2"}); }));
}

TEST_F(Artifacts, WhatStandsInPlaceOfOneIsNamed) {
  EXPECT_TRUE(refused("a.whl", "\n<!DOCTYPE html>\n<html>", "an HTML page"));
  EXPECT_TRUE(refused("a.7z", "version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"));
  EXPECT_TRUE(refused("a.whl", "", "is empty"));
  EXPECT_TRUE(refused("a.whl", m_wheel.substr(0, 100), "truncated"));
  EXPECT_TRUE(refused("a.whl", make_zip({{"a.py", ""}}), "no .dist-info/METADATA"));
  EXPECT_TRUE(refused("a.so", "!<arch>\n", "a static library"));
  EXPECT_TRUE(refused("a.zip", make_zip({{"a/PKG-INFO", ""}}), "a source distribution"));
  EXPECT_TRUE(refused("a.zip", make_zip({{"a.whl", m_wheel}, {"b.whl", m_wheel}}), "2 wheels"));
  EXPECT_TRUE(refused("a.zip", make_zip({{"notes.txt", ""}}), "holds no wheel"));
}

TEST_F(Artifacts, ArchivesWithinArchivesAreBounded) {
  std::string bytes = make_zip({{"demo.whl", m_wheel}});
  bytes = make_zip({{"inner.zip", bytes}});
  EXPECT_TRUE(Artifact::open(save("a.zip", bytes)).is_wheel());
  EXPECT_TRUE(refused("b.zip", make_zip({{"inner.zip", bytes}}), "nested"));
}

}  // namespace
}  // namespace tfget
