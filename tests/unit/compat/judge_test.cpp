#include "schema/compat/judge.hpp"

#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

/// "works", or the verdict and its first cause: "fails isa".
std::string outcome(const Judgement& judgement) {
  const Verdict verdict = judgement.verdict();
  return verdict == Verdict::works ? "works"
                                   : fmt::format("{} {}", to_string(verdict),
                                                 to_string(judgement.findings.front().cause));
}

/// A document made of `base` with the members of `changes` put over it.
Json patched(std::string_view base, const std::string& changes) {
  Json json = Json::parse(base, "base");
  const Json patch = Json::parse("{" + replace_all(changes, "'", "\"") + "}", "changes");
  for (const auto& [key, value] : patch.view().members()) {
    json.set(key, value.copy());
  }
  return json;
}

/// Judges a CUDA 12.2 build on an A100 that suits it, each with changes in single-quoted JSON.
Judgement judged(const std::string& build_changes, const std::string& host_changes,
                 Device device = Device::automatic) {
  const Json build = patched(R"({"name": "tensorflow", "version": "2.15.0",
      "tag": "cp311-cp311-manylinux2014_x86_64", "isa": ["avx"], "glibc": "2.17",
      "glibcxx": "3.4.19", "cuda": "12.2", "sass": ["8.0"], "ptx": ["8.0"]})",
                             build_changes);
  const Json host = patched(R"({"os": "linux", "arch": "x86_64", "isa": ["sse2", "avx", "avx2"],
      "libc": "glibc 2.28", "glibcxx": "3.4.25", "python": "3.11", "driver": "535.104.05",
      "gpus": [{"name": "A100", "cc": "8.0"}]})",
                            host_changes);
  return judge(Build::from_json(build.view()), Host::from_json(host.view()), device);
}

struct Row {
  std::string build;
  std::string host;
  std::string outcome;
  std::string words;  ///< Of the first finding's message and hint.
};

void expect_rows(const std::vector<Row>& rows, Device device = Device::automatic) {
  for (const Row& row : rows) {
    const Judgement judgement = judged(row.build, row.host, device);
    SCOPED_TRACE(row.build + " on " + row.host + judgement.to_json().pretty());
    EXPECT_EQ(outcome(judgement), row.outcome);
    const Finding first = judgement.findings.empty() ? Finding() : judgement.findings.front();
    EXPECT_TRUE(mentions(first.message + " / " + first.hint, row.words));
  }
}

std::string gpu(std::string_view cc, std::string_view driver = "535.104.05") {
  return fmt::format("'gpus': [{{'cc': '{}'}}], 'driver': '{}'", cc, driver);
}

constexpr const char* no_gpu = "'gpus': [], 'driver': null";

TEST(FieldCases, EachGetsItsVerdictAndCause) {
  const Json cases = read_json(TFGET_TEST_DATA "/field-cases.json");
  ASSERT_FALSE(cases.view().items().empty());
  for (const auto& item : cases.view().items()) {
    const Judgement judgement =
        judge(Build::from_json(item["build"]), Host::from_json(item["host"]), Device::automatic);
    SCOPED_TRACE(item["id"].str() + judgement.to_json().pretty());
    EXPECT_EQ(outcome(judgement), trim(item["verdict"].str() + " " + item["cause"].str_or()));
    EXPECT_EQ(judgement.findings.empty(), item["cause"].is_null());
    for (const Finding& finding : judgement.findings) {
      EXPECT_FALSE(finding.hint.empty());
    }
  }
}

TEST(Judge, PlatformAndPython) {
  expect_rows({
      {"", "'arch': 'aarch64'", "fails platform", "linux x86_64; the host is linux aarch64"},
      {"'tag': 'py3-none-any'", "'os': 'windows', 'libc': null, 'driver': '536.25'", "works"},
      {"'tag': 'cp311-cp311-macosx_11_0_universal2'", "'os': 'macos', 'arch': 'arm64'", "works"},
      {"'tag': 'cp38-abi3-linux_x86_64'", "", "works"},
      {"'tag': 'cp312-abi3-linux_x86_64'", "", "fails python", "3.12 or later; the host has 3.11"},
      {"", "'python': null", "fails python", "no Python"},
      {"'tag': 'none-none-linux_x86_64'", "'python': null", "works"},
      {"'tag': 'cp27-cp27mu-linux_x86_64'", "'python': '2.7', 'python_abi': 'cp27m'",
       "fails python", "ABI cp27mu; the host has cp27m"},
      {"'requires_python': '>=3.11.2'", "", "works"},
      {"'requires_python': '>=3.11.2'", "'python': '3.11.1'", "fails python", ">=3.11.2"},
      {"", "'python': '3.9', 'interpreters': [{'path': '/opt/py', 'version': '3.11.4'}]",
       "fails python", "/opt/py"},
  });
}

TEST(Judge, Runtimes) {
  expect_rows({
      {"'tag': 'cp311-cp311-manylinux_2_34_x86_64'", "", "fails glibc",
       "2.34; the host has glibc 2.28"},
      {"'tag': 'cp311-cp311-manylinux_2_34_x86_64.manylinux_2_27_x86_64'", "", "works"},
      {"'glibc': '2.5'", "'libc': 'glibc 2.17'", "works"},
      {"'tag': 'cp311-cp311-linux_x86_64'", "'libc': 'musl 1.2'", "fails libc"},
      {"'tag': 'cp311-cp311-musllinux_1_2_x86_64', 'glibc': null", "", "fails libc"},
      {"'tag': 'cp311-cp311-musllinux_1_2_x86_64', 'glibc': null", "'libc': 'musl 1.1'",
       "fails libc"},
      {"'tag': 'cp311-cp311-manylinux1_x86_64.musllinux_1_1_x86_64', 'glibc': null",
       "'libc': 'musl 1.2'", "works"},
      {"'glibcxx': '3.4.9'", "", "works"},
      {"", "'glibcxx': null", "fails glibcxx", "has none"},
  });
}

TEST(Judge, InstructionSets) {
  expect_rows({
      {"'isa': ['sse', 'sse2']", "'isa': []", "works"},
      {"'isa': ['avx2', 'fma']", "'cpu': 'QEMU Virtual CPU'", "fails isa",
       "without FMA, or have the virtual"},
      {"'isa': ['fma']", "'isa': ['fma']", "fails isa", "needs AVX,"},
      {"'isa': ['sse4_2']", "'isa': ['avx2']", "fails isa"},
      {"'isa': ['sse3', 'lzcnt']", "'isa': ['pni', 'abm']", "works"},
      {"'isa': ['avx99']", "", "fails isa", "AVX99"},
  });
}

TEST(Judge, DriverFloors) {
  const std::string cuda10 = "'cuda': '10.0', 'sass': ['6.1']";
  const std::string windows = ", 'tag': 'cp311-cp311-win_amd64'";
  expect_rows({
      {cuda10, gpu("6.1", "410.104"), "works"},
      {cuda10, gpu("6.1", "410.47"), "fails driver",
       "410.48 or newer for CUDA 10.0; the host has driver 410.47"},
      {cuda10, gpu("6.1", "410"), "works"},
      {cuda10 + windows, gpu("6.1", "410.48") + ", 'os': 'windows'", "fails driver", "411.31"},
      {"'cuda': '11.8'", gpu("8.0", "450.80.02"), "works"},
      {"'cuda': '11.8'", gpu("8.0", "450.51.06"), "fails driver"},
      {"'cuda': '11.0'", gpu("8.0", "450.51.06"), "works"},
      {"'cuda': '12'", gpu("8.0", "520.61.05"), "fails driver", "CUDA 11.x or older"},
      {"", gpu("8.0", "470.82") + ", 'driver_cuda': '12.2'", "works"},
      {"'cuda': null, 'libraries': ['libcudart.so.12']",
       gpu("8.0", "470.82") + ", 'libraries': {'libcudart.so.12': null}", "fails driver"},
      {"", "'driver': null", "fails driver", "no NVIDIA driver"},
      {"'cuda': '11.4', 'sass': ['3.5']", gpu("3.7", "474.64"), "works"},
      {"'cuda': '11.4', 'sass': ['3.5']", gpu("3.7", "495.29"), "fails driver", "470 series"},
      {"'sass': ['3.5']", gpu("3.7", "470.82"), "fails driver", "no driver that new"},
      {"'sass': ['6.0']", gpu("6.1", "590.44"), "fails driver", "580 series"},
      {"'cuda': '13.0', 'sass': ['6.0']", gpu("6.1", "580.95"), "fails gpu-arch", "12.9 or older"},
  });
}

TEST(Judge, PtxNeedsADriverOfItsOwnAge) {
  expect_rows({
      {"", gpu("8.0", "525.60.13"), "works"},
      {"", gpu("9.0", "525.60.13"), "fails driver", "535 or newer"},
      {"'ptx_version': '8.0'", gpu("9.0", "525.60.13"), "degraded jit"},
      {"'cuda': '12.6'", gpu("9.0", "555.42.02"), "degraded jit"},
      {"'cuda': '12'", gpu("9.0", "525.60.13"), "degraded jit"},
      {"", "'driver': '525.60.13', 'gpus': [{'cc': '9.0'}, {'cc': '8.0'}]", "degraded driver",
       "CUDA_VISIBLE_DEVICES=1"},
      {"'version': '2.19.0'", gpu("12.0", "575.57"), "degraded jit", "known to fail"},
  });
}

TEST(Judge, WhatIsNewerThanTheTablesIsJudgedByRule) {
  expect_rows({
      {"'cuda': '13.9'", gpu("8.0", "580.65.06"), "works"},
      {"'cuda': '13.9'", gpu("9.0", "580.65.06"), "fails driver"},
      {"'cuda': '14.0'", gpu("8.0", "590.44"), "fails driver"},
      {"'cuda': '14.0'", gpu("8.0", "700.10"), "works", "not known"},
      {"'cuda': '15.0'", gpu("8.0", "700.10") + ", 'driver_cuda': '14.2'", "fails driver"},
      {"'cuda': '14.0', 'sass': ['15.0']", gpu("15.2", "700.10"), "works"},
      {"'cuda': '13.0', 'cudnn': '9.13'", gpu("15.2", "700.10"), "degraded jit"},
  });
}

TEST(Judge, Targets) {
  const auto row = [](std::string_view sass, std::string_view ptx, std::string_view cc,
                      const std::string& expected) {
    return Row{fmt::format("'cuda': '12.9', 'sass': [{}], 'ptx': [{}]", sass, ptx),
               gpu(cc, "580.95"), expected};
  };
  expect_rows({
      row("'8.6'", "'8.6'", "8.0", "fails gpu-arch"),
      row("'8.6'", "", "8.9", "works"),
      row("", "'8.0'", "8.0", "degraded jit"),
      row("", "", "8.0", "works"),
      row("'9.0a'", "", "9.0", "works"),
      row("'10.0a'", "'10.0a'", "10.3", "fails gpu-arch"),
      row("'10.0f'", "", "10.3", "works"),
      row("", "'10.0f'", "10.3", "degraded jit"),
      row("'10.0f'", "'10.0f'", "12.0", "fails gpu-arch"),
      row("'10.1'", "", "11.0", "works"),
      row("'8.7'", "", "8.9", "fails gpu-arch"),
      row("'8.0'", "", "8.7", "fails gpu-arch"),
      row("'8.0'", "'8.0'", "8.7", "degraded jit"),
      {"'cuda': '13.2'", gpu("8.7"), "works"},
      {"'cuda': '10.2', 'sass': ['5.3']", "'gpus': [{'cc': '5.3'}], 'driver': null", "works"},
      {"'cuda': '9.0', 'sass': ['7.0']", gpu("7.5"), "degraded gpu-arch", "CUDA 10.0 or newer"},
      {"'cuda': '9.0', 'sass': [], 'ptx': ['5.0']", gpu("7.5"), "degraded jit", "cuBLAS"},
  });
  const Judgement mixed = judged("", "'gpus': [{'cc': '6.1'}, {'cc': '8.6'}, {'cc': '6.1'}]");
  EXPECT_EQ(mixed.usable_gpus, std::vector<std::size_t>{1});
  EXPECT_EQ(mixed.findings.size(), 1U);
}

TEST(Judge, Cudnn) {
  const auto row = [](std::string_view release, std::string_view built, std::string_view own,
                      std::string_view cc, const std::string& expected) {
    return Row{
        fmt::format(
            "'version': '{}', 'cudnn': '{}', 'sass': ['{}'], 'libraries': ['libcudnn.so.{}']",
            release, built, cc, built[0]),
        fmt::format("{}, 'libraries': {{'libcudnn.so.{}': '{}'}}", gpu(cc), built[0], own),
        expected};
  };
  expect_rows({
      row("1.7.0", "7.0", "7.1.2", "7.0", "fails library-version"),
      row("1.8.0rc0", "7.0", "7.1.2", "7.0", "works"),
      row("1.12.0", "7.3.1", "7.3.0", "7.0", "works"),
      row("1.12.0", "7.3", "7.2.1", "7.0", "fails library-version"),
      row("1.12.0", "7", "8.0.4", "7.0", "fails library-version"),
      row("1.6.0", "7", "7.1.2", "7.0", "works"),
      row("2.15.0", "8.9", "8", "8.0", "works"),
      row("2.15.0", "8.9", "", "8.0", "works"),
      row("2.10.0", "8.1", "8.1.1", "9.0", "fails gpu-arch"),
      row("2.10.0", "8.1", "8.9.7", "9.0", "works"),
      row("2.15.0", "8.9", "8.9.7", "12.0", "fails gpu-arch"),
      row("2.18.0", "9.3", "9.10.2", "6.1", "works"),
      row("2.18.0", "9.3", "9.11.0", "6.1", "fails gpu-arch"),
      {"'cudnn': '8.9'", "'libraries': {'libcudnn.so.8': '8.0.4'}", "works"},
      {"'cudnn': '7.6', 'cuda': '10.2'", "", "fails gpu-arch", "computes wrongly"},
      {"'cudnn': '9.1', 'cuda': '11.8'", gpu("12.0", "575.57"), "fails gpu-arch"},
  });
}

std::string needs(std::string_view name, std::string_view details) {
  return fmt::format("'libraries': ['{0}'], 'library_details': {{'{0}': {{{1}}}}}", name, details);
}

TEST(Judge, Libraries) {
  const std::string zlib = needs("libz.so.1", "'use': 'linked', 'system': true");
  expect_rows({
      {"'tag': 'cp311-cp311-win_amd64', 'libraries': ['MSVCP140.dll']",
       "'os': 'windows', 'libraries': {'msvcp140.DLL': null}", "works"},
      {zlib, "", "works", "needs libz.so.1; the host's libraries are not known"},
      {zlib, "'system_libraries': ['libz.so.1']", "works"},
      {zlib, "'system_libraries': []", "fails library", "libz.so.1"},
      {"'library_details': {'libnvinfer.so.8': {'use': 'optional'}}", "", "works", "TensorRT 8"},
      {"'library_details': {'libcudart.so.12': {'use': 'dependency'}}", "", "works"},
      {"'libraries': ['libcudart.so.12'], 'provides': ['libcudart.so.12']", "", "works"},
      {needs("libcudart.so.12", "'use': 'opened', 'extra': 'and-cuda'"), "", "fails library",
       "`tensorflow[and-cuda]`"},
      {"'libraries': ['libcudart.so.12']",
       "'off_path': [{'name': 'libcudart.so.12', 'path': '/opt/cuda/lib/libcudart.so.12'}]",
       "fails library", "add /opt/cuda/lib to LD_LIBRARY_PATH"},
      {"'libraries': ['libcudart.so.12']", "'libraries': {'libcudart.so.11.0': null}",
       "fails library", "it has libcudart.so.11.0 / install CUDA 12.2"},
      {needs("libcublas.so.9.0", "'use': 'linked'"), "'libraries': {'libcublas.so.9.0': '9.1.85'}",
       "fails library-version", "really 9.1.85"},
      {"'name': 'jaxlib', 'version': '0.4.23', 'libraries': ['libcudart.so.12']",
       "'libraries': {'libcudart.so.12': '12.1.105'}", "fails library-version"},
  });
}

TEST(Judge, GivesEveryReason) {
  const Judgement judgement = judged(
      "'version': '1.12.0', 'isa': ['fma'], 'libraries': ['libcuda.so.1', 'libcudart.so.9.0', "
      "'libcudnn.so.7']",
      no_gpu);
  ASSERT_EQ(judgement.findings.size(), 3U);
  EXPECT_EQ(judgement.findings[0].cause, Cause::isa);
  EXPECT_EQ(judgement.findings[1].cause, Cause::no_gpu);
  EXPECT_EQ(judgement.findings[2].missing, (Strings{"libcudart.so.9.0", "libcudnn.so.7"}));
}

TEST(Judge, TheWantedDeviceSetsTheEffect) {
  const std::string opens = "'libraries': ['libcudart.so.12']";
  const std::string links = "'version': '1.13.1', " + opens;
  const std::string cpu_build = "'cuda': null, 'sass': [], 'ptx': []";
  const auto problem = [](std::string_view kind) {
    return fmt::format("{}, 'gpu_problem': {{'kind': '{}'}}", no_gpu, kind);
  };
  expect_rows({{opens, no_gpu, "degraded no-gpu", "will use the CPU"},
               {links, no_gpu, "fails no-gpu", "cannot even be loaded"},
               {cpu_build, "", "works"},
               {"", problem("stub"), "degraded no-gpu", "stub"},
               {"", problem("hidden"), "degraded no-gpu", "CUDA_VISIBLE_DEVICES"},
               {"", problem("mismatch"), "fails driver", "reboot"},
               {"", problem("no-driver"), "fails driver", "no driver"}});
  expect_rows({{opens, no_gpu, "fails no-gpu"}, {cpu_build, "", "fails no-gpu", "without CUDA"}},
              Device::gpu);
  expect_rows({{opens, no_gpu, "works"},
               {opens, gpu("3.0", "390.46"), "works"},
               {"", gpu("9.0"), "works"},
               {"", problem("mismatch"), "works"},
               {links, "", "fails library"},
               {"'libraries': ['libmklml_intel.so']", "", "fails library"}},
              Device::cpu);
}

TEST(Judge, WhatIsUnknownIsANote) {
  expect_rows(
      {{"'sass': [], 'ptx': [], 'unknown': ['sass']", "", "works", "not known"},
       {"'sass': [], 'unknown': ['sass']", "", "works", "not known"},
       {"'isa': [], 'unknown': ['isa']", "", "works", "not known"},
       {"", "'driver': null, 'unknown': ['driver']", "works", "driver 525 or newer"},
       {"", "'gpus': [{'name': 'Graphics Device'}]", "works", "not known"},
       {"", "'gpus': [], 'driver': '390.46', 'unknown': ['gpus']", "fails driver"},
       {"", "'gpus': [{'cc': '6.1'}], 'driver': null, 'unknown': ['driver']", "fails gpu-arch"},
       {"'libraries': ['libcuda.so.1', 'libmkl_rt.so']",
        "'os': null, 'arch': null, 'isa': [], 'libc': null, 'glibcxx': null, 'python': null, "
        "'driver': null, 'gpus': [], 'unknown': ['os', 'arch', 'isa', 'libc', 'glibcxx', "
        "'python', 'driver', 'gpus', 'libraries']",
        "works", "not known"}},
      Device::gpu);
}

TEST(Judge, ParsesItsNames) {
  EXPECT_EQ(parse_cause("library-version"), Cause::library_version);
  EXPECT_EQ(parse_device("auto"), Device::automatic);
  EXPECT_TRUE(throws(ErrorKind::usage, "auto, gpu, cpu", [] { parse_device("tpu"); }));
}

}  // namespace
}  // namespace tfget
