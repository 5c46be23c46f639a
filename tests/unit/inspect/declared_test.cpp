#include "registry/inspect/declared.hpp"

#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Build build_with(std::string_view fields, std::string_view tag = "cp36-cp36m-linux_x86_64") {
  const Json json =
      Json::parse(fmt::format(R"({{"name": "demo", "version": "1", "tag": "{}"{}{}}})", tag,
                              fields.empty() ? "" : ", ", fields),
                  "a test");
  return Build::from_json(json.view());
}

Build cuda_build() {
  return build_with(R"("isa": ["avx"], "glibc": "2.17", "cuda": "10.0", "cudnn": "7",
    "sass": ["3.0", "3.5", "6.1", "9.0a"], "ptx": ["7.0"],
    "libraries": ["libcudart.so.10.0", "libcudnn.so.7", "libcuda.so.1"],
    "library_details": {"libnvinfer.so.5": {"use": "optional"}},
    "evidence": [{"fact": "isa:avx", "file": "core.so", "where": ".text", "detail": "all of it"},
                 {"fact": "sass", "file": "core.so", "where": ".nv_fatbin"}])");
}

Build declared(std::string_view text, Build build = build_with("")) {
  declare_needs(build, text);
  return build;
}

std::string field(const Build& build, std::string_view name) {
  const Json json = build.to_json();
  return replace_all(json.view()[name].copy().dump(), "\"", "");
}

TEST(Declared, ReadsPeoplesSpellingsOfInstructionSets) {
  for (const auto& [text, sets] : std::initializer_list<std::pair<const char*, const char*>>{
           {"AVX2/FMA", "[avx2,fma]"},
           {"avx2+fma+xla", "[avx2,fma]"},
           {"SSE4.1,4.2", "[sse4_1,sse4_2]"},
           {"SSE4.1/4.2", "[sse4_1,sse4_2]"},
           {"XLA,SSE4.X,AVX", "[avx,sse4_1,sse4_2]"},
           {"-mavx -msse4.2 -mfma", "[avx,fma,sse4_2]"},
           {"SSE 2", "[]"},
           {"SSE3, SSSE3, POPCNT, CX16", "[pni,popcnt,ssse3]"},
           {"AVX-512F avx512ifma", "[avx512f,avx512ifma]"},
           {"No AVX, SSE4.1, SSE4.2", "[sse4_1,sse4_2]"},
           {"w/out AVX / AVX2", "[]"},
           {"*NO* AVX and *NO* FMA.", "[]"},
           {"NoAVX no-avx2", "[]"},
           {"march=core2", "[pni,ssse3]"},
           {"CPU-westmere", "[pni,popcnt,sse4_1,sse4_2,ssse3]"},
           {"Sandy Bridge", "[avx,pni,popcnt,sse4_1,sse4_2,ssse3]"},
           {"skylake", "[abm,avx,avx2,bmi1,bmi2,f16c,fma,pni,popcnt,sse4_1,sse4_2,ssse3]"},
           {"x86_64", "[]"},
           {"--copt=-mavx2 --copt=-mfpmath=both", "[avx2]"},
           {"nogpu_noavx_nomkl", "[]"},
           {"XLA JIT, *NO* AVX and *NO* SSE.n.", "[]"},
           {"", "[]"}}) {
    EXPECT_EQ(field(declared(text), "isa"), sets) << text;
  }
  EXPECT_TRUE(declared("skylake-512").isa.contains("avx512vl"));
}

TEST(Declared, AddsGpuNeedsThatTheBinaryDoesNotShow) {
  for (const char* text :
       {"3.0,3.5 CUDA 10.0 cuDNN 7.3", "cuda100cudnn73sse2, Compute 3.0, 3.5",
        "sm_30 compute_35 cuda-10.0.130 CuDNN v7.3.1", "CUDA 10.0/cuDNN 7.3/CC 3.0/3.5",
        "10.0.130_411.31/7.3.1.20, 3.0-3.5", "CUDA/cuDNN: 10.0/7.3, 3.x, 3.5 (K40)",
        "CUDA 10.0.130_411.31, cuDNN 7.3, 3.0/3.5"}) {
    const Build build = declared(text);
    EXPECT_EQ(field(build, "cuda") + field(build, "cudnn") + field(build, "sass"),
              "10.07.3[3.0,3.5]")
        << text;
    EXPECT_EQ(field(build, "libraries"), "[libcuda.so.1,libcudnn.so.7]");
  }
  EXPECT_EQ(field(declared("cuDNN 8", build_with("", "cp39-cp39-win_amd64")), "libraries"),
            "[cudnn64_8.dll]");
}

TEST(Declared, ChangesNothingWhereItAgrees) {
  const char* text =
      "GPU, AVX, CUDA 10, cuDNN 7, sm_61, 3.0,3.5, compute_70, 9.0, glibc 2.17, "
      "libcudart.so.10.0, Python 3.6, no AVX2, no TensorRT, "
      "CPU+GPU, py36, CP3.6, Python 3.x, CUDA 10.x, Ubuntu 18.04, CentOS/RHEL 7, Linux 6.1";
  EXPECT_EQ(declared(text, cuda_build()).to_json(), cuda_build().to_json());
}

TEST(Declared, RaisesNeedsWithEvidence) {
  const Build build =
      declared("cuDNN 7.3, glibc 2.27, TensorRT 5.0.2, NCCL 2.9.6, libmpi.so.40", cuda_build());
  EXPECT_EQ(field(build, "cudnn") + " " + field(build, "glibc"), "7.3 2.27");
  EXPECT_EQ(
      field(build, "libraries"),
      "[libcuda.so.1,libcudart.so.10.0,libcudnn.so.7,libmpi.so.40,libnccl.so.2,libnvinfer.so.5]");
  EXPECT_TRUE(
      mentions(field(build, "evidence"), "{detail:glibc 2.27,fact:glibc,file:,where:declared}"));
}

TEST(Declared, RefusesWhatTheBinaryContradicts) {
  for (const auto& [text, truth] : std::initializer_list<std::pair<const char*, const char*>>{
           {"no AVX", "needs AVX"},
           {"without SSE4.1", "needs AVX"},
           {"nehalem", "needs AVX"},
           {"baseline", "needs AVX"},
           {"no FMA, FMA", "needs FMA"},
           {"CUDA 9.0", "is for CUDA 10.0"},
           {"CUDA 10.1", "is for CUDA 10.0"},
           {"cuDNN 8", "is for cuDNN 7"},
           {"sm_75", "has cubins for 3.0, 3.5, 6.1, 9.0a and PTX for 7.0"},
           {"sm_70", "has cubins for"},
           {"glibc 2.12", "needs glibc 2.17"},
           {"libcudart.so.9.0", "uses libcudart.so.10.0"},
           {"TensorRT 7", "uses libnvinfer.so.5"},
           {"cudnn64_7.dll", "is for linux_x86_64"},
           {"Python 3.7", "is tagged cp36"},
           {"py310", "is tagged cp36"},
           {"Windows 10 x64", "is for linux_x86_64"},
           {"VS2017 15.8", "is for linux_x86_64"},
           {"3.0-7.5", "has cubins for"},
           {"avx_trt6", "uses libnvinfer.so.5"},
           {"9.1.85/7.0.5", "is for CUDA 10.0"},
           {"CPU-only", "uses CUDA"},
           {"No GPU", "uses CUDA"}}) {
    EXPECT_TRUE(throws(ErrorKind::usage, truth, [&, words = text] {
      declared(words, cuda_build());
    })) << text;
  }
  EXPECT_TRUE(throws(ErrorKind::usage, "holds no GPU code", [] { declared("sm_61"); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "is for aarch64",
                     [] { declared("AVX", build_with("", "py3-none-linux_aarch64")); }));
}

TEST(Declared, ShowsTheEvidenceAndLeavesTheBuildAlone) {
  Build build = cuda_build();
  Strings details;
  try {
    declare_needs(build, "glibc 2.27, no AVX");
  } catch (const Error& error) {
    details = error.details();
  }
  EXPECT_EQ(details, Strings{"isa:avx: core.so, .text, all of it"});
  EXPECT_EQ(build.to_json(), cuda_build().to_json());
}

TEST(Declared, RefusesWordsThatItDoesNotUnderstand) {
  for (const auto& [text, part] : std::initializer_list<std::pair<const char*, const char*>>{
           {"AVX3", "`avx3` is not a need"},
           {"AVX, fast", "`fast` is not a need"},
           {"CUDA 9.0/9.1", "`9.1` is not a need"},
           {"glibc", "needs a version"},
           {"cuda99999999999", "needs a version"},
           {"AVX without", "nothing follows it"},
           {"no skylake", "cannot be checked"},
           {"MKL", "names no library"}}) {
    EXPECT_TRUE(throws(ErrorKind::usage, part, [words = text] { declared(words); })) << text;
  }
}

TEST(Waiver, DropsASetWithThoseThatImplyIt) {
  Build build = build_with(R"("isa": ["sse4_2", "avx", "avx2"])");
  waive_need(build, "AVX", "guarded, see /home/alice/notes");
  EXPECT_EQ(field(build, "isa"), "[sse4_2]");
  ASSERT_EQ(build.evidence.size(), 2U);
  EXPECT_EQ(build.evidence[1].fact, "waived:isa:avx2");
  EXPECT_EQ(build.evidence[1].detail, "guarded, see /home/USER/notes");
}

TEST(Waiver, MakesALibraryOptional) {
  Build build = cuda_build();
  waive_need(build, "libcudnn.so.7", "no convolutions");
  EXPECT_EQ(field(build, "libraries"), "[libcuda.so.1,libcudart.so.10.0]");
  EXPECT_EQ(build.evidence.back().fact, "waived:libraries:libcudnn.so.7");
}

TEST(Waiver, TakesAReasonAndANeedThatIsThere) {
  Build build = cuda_build();
  EXPECT_TRUE(throws(ErrorKind::usage, "needs a reason", [&] { waive_need(build, "avx", " "); }));
  EXPECT_TRUE(
      throws(ErrorKind::usage, "does not need it", [&] { waive_need(build, "fma", "why"); }));
  EXPECT_EQ(build.to_json(), cuda_build().to_json());
}

}  // namespace
}  // namespace tfget
