#include "client/env/hook.hpp"
#include "client/runtime/catalogue.hpp"
#include "client/runtime/off_path.hpp"
#include "registry/choose/provides.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Build build_for(const std::string& cuda, const std::string& cudnn, const Strings& libraries = {},
                const std::string& version = "2.0") {
  Build build{.name = "tensorflow",
              .version = Version::parse(version),
              .tag = Tag::parse("cp36-cp36m-linux_x86_64"),
              .cuda = NumericVersion::try_parse(cuda),
              .cudnn = NumericVersion::try_parse(cudnn)};
  for (const std::string& name : libraries) {
    build.libraries.push_back({name});
  }
  return build;
}

std::vector<Host> with_gpu(const std::string& capability, const std::string& driver = "") {
  return {{.os = "linux",
           .arch = "x86_64",
           .driver = NumericVersion::try_parse(driver),
           .gpus = {{"GPU", ComputeCapability::parse(capability)}}}};
}

TEST(RuntimeVersions, CudnnFollowsTheBuildAndTheGpu) {
  const auto range = [](const Build& build, const char* library, const char* gpu) {
    return versions_for(build, library, with_gpu(gpu)).str();
  };
  EXPECT_EQ(range(build_for("10.0", "7.4"), "libcudnn.so.7", "6.1"), ">=7.4,<8");
  EXPECT_EQ(range(build_for("9.0", "7.0", {}, "1.6"), "libcudnn.so.7", "6.1"), ">=7.0,<7.1");
  EXPECT_EQ(range(build_for("11.2", "8.1"), "libcudnn.so.8", "9.0"), ">=8.6,<9");
  EXPECT_EQ(range(build_for("12.5", "9.3"), "libcudnn.so.9", "6.1"), ">=9.3,<9.11");
  EXPECT_EQ(range(build_for("12.5", ""), "cudnn64_9.dll", "8.6"), ">=9,<10");
}

TEST(RuntimeVersions, NvrtcIsNoNewerThanTheDriver) {
  EXPECT_EQ(
      versions_for(build_for("12.0", ""), "libnvrtc.so.12", with_gpu("8.6", "535.54.03")).str(),
      "<12.3");
}

TEST(RuntimeVersions, ACopyMustBeOfTheBuildsSeries) {
  const auto suits = [](const char* built, const char* copy) {
    return why_unsuited({"libcurand.so.10", {}, NumericVersion::try_parse(copy)},
                        build_for(built, ""), {})
        .empty();
  };
  EXPECT_TRUE(suits("10.1", "10.1.243"));
  EXPECT_FALSE(suits("10.1", "10.2"));
  EXPECT_TRUE(suits("11.2", "11.8"));
  EXPECT_FALSE(suits("11.2", "12"));
  EXPECT_TRUE(suits("11.2", ""));
}

TEST(RuntimeSupplies, AWheelOfNvidiasServesOnlyItsOwnCuda) {
  Provides provides;
  provides.add({.name = "nvidia-cudnn-cu11",
                .version = Version::parse("8.6.0.163"),
                .provides = {"libcudnn.so.8"}});
  const auto lacks = [&](const char* cuda, const char* cudnn) {
    return !runtime_needs(with_provided(build_for(cuda, cudnn, {"libcudnn.so.8"}), provides, {}))
                .empty();
  };
  EXPECT_FALSE(lacks("11.8", "8.6"));
  EXPECT_TRUE(lacks("11.8", "8.9"));
  EXPECT_TRUE(lacks("12.2", "8.6"));
}

TEST(RuntimeCatalogue, NamesWheelsOnlyWhereNvidiaHasThem) {
  const auto wheel = [](const char* library, const char* cuda) {
    const auto found = wheel_for(library, build_for(cuda, ""), with_gpu("8.6"));
    return found ? found->str() : "";
  };
  EXPECT_EQ(wheel("libcublas.so.10.0", "10.0"), "");
  EXPECT_EQ(wheel("libcublas.so.14", "14.0"), "");
  EXPECT_EQ(wheel("cublas64_11.dll", "11.2"), "nvidia-cublas-cu11");
  EXPECT_EQ(wheel("libcufft.so.12", "13.0"), "nvidia-cufft==12.*");
  EXPECT_EQ(wheel("libnccl.so.2", "13.0"), "nvidia-nccl-cu13>=2,<3");
}

TEST(RuntimeCatalogue, AsksCondaForOneCuda) {
  const auto specs = [](const char* library, const char* cuda) {
    return conda_query_for(library, build_for(cuda, "7.4"), with_gpu("7.5")).specs;
  };
  EXPECT_EQ(specs("libcudnn.so.7", "10.0"), (Strings{"cudatoolkit>=10.0,<10.1", "cudnn>=7.4,<8"}));
  EXPECT_EQ(specs("libcublas.so.11", "11.2"), Strings{"cudatoolkit>=11.2,<12.0"});
  EXPECT_EQ(specs("libcublas.so.12", "12.5"), (Strings{"cuda-version>=12.5,<13.0", "libcublas"}));
}

TEST(RuntimeOffPath, TakesTheCopyBesideTheRightToolkit) {
  Host host{.os = "linux"};
  for (const std::string cuda : {"9.0", "10.0"}) {
    for (const std::string& name : Strings{"libcudart.so." + cuda, "libcudnn.so.7"}) {
      host.off_path.push_back({name, "", fmt::format("/opt/cuda-{}/{}", cuda, name)});
    }
  }
  const auto path = [](const char* cuda, const std::vector<Host>& hosts) {
    return off_path_copy("libcudnn.so.7", build_for(cuda, "7"), hosts).value_or(OffPathCopy()).path;
  };
  EXPECT_EQ(path("10.0", {host}), "/opt/cuda-10.0/libcudnn.so.7");
  EXPECT_EQ(path("10.1", {host}), "");
  EXPECT_EQ(path("10.0", {host, Host{.os = "linux"}}), "");
}

TEST(RuntimeHook, PathsAndModuleNamesStayText) {
  const Manifest wheel{{{"demo/__init__.py"}, {"it's/__init__.py"}, {"demo-1.data/scripts/x.py"}}};
  const auto files = hook_files("my-demo", wheel, {{"/a\"b\n/libcudart.so.12"}});
  ASSERT_EQ(files.size(), 2);
  EXPECT_TRUE(contains(files[0].text, "in ('demo',)"));
  EXPECT_TRUE(contains(files[1].text, R"(b"/a\x22b\x0a/libcudart.so.12",)"));
  EXPECT_TRUE(is_hook_file(files[0].name, "my-demo"));
  EXPECT_TRUE(hook_files("my-demo", wheel, {}).empty());
}

}  // namespace
}  // namespace tfget
