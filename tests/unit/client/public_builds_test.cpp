#include "registry/choose/public_builds.hpp"

#include "registry/choose/flavour.hpp"
#include "registry/choose/select.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Foresight public_wheel(const std::string& release, const std::string& platform) {
  return foresee_public(WheelName::try_parse(release + "-cp38-cp38-" + platform + ".whl").value());
}

TEST(Flavour, IsReadOnlyFromALabelThatNamesOne) {
  const auto of = [](const char* label) {
    return Flavour::of(Version::parse(std::string("1+") + label));
  };
  EXPECT_TRUE(of("cpu").value().is_cpu());
  EXPECT_EQ(of("cu126").value().cuda, NumericVersion(12, 6));
  EXPECT_EQ(of("cu92").value().cuda, NumericVersion(9, 2));
  EXPECT_EQ(of("cu12").value().cuda, NumericVersion::of_major(12));
  EXPECT_EQ(of("rocm6.4").value().other_toolkit, "ROCm");
  for (const char* other : {"cu12torch2.9", "custom", "pt21cu121", "cu20240101", "git1234"}) {
    EXPECT_FALSE(of(other)) << other;
  }
}

TEST(PublicBuilds, ARowIsCertainOnlyForItsOwnRelease) {
  const Foresight first = public_wheel("tensorflow-2.4.0", "manylinux2010_x86_64");
  EXPECT_EQ(first.knowledge, Knowledge::catalogue);
  EXPECT_TRUE(first.build.isa.contains("avx2"));
  const Foresight next = public_wheel("tensorflow-2.4.1", "manylinux2010_x86_64");
  EXPECT_EQ(next.knowledge, Knowledge::series);
  EXPECT_FALSE(next.build.isa.contains("avx2"));
  for (const char* platform : {"linux_x86_64", "manylinux2014_aarch64", "macosx_11_0_x86_64"}) {
    EXPECT_EQ(public_wheel("tensorflow-2.4.0", platform).knowledge, Knowledge::name);
  }
  EXPECT_EQ(public_wheel("tensorflow-2.4.0+mine", "manylinux2010_x86_64").knowledge,
            Knowledge::name);
}

TEST(PublicBuilds, AReleaseThatTheUserNamesIsNotRefusedForItsNeighbour) {
  const std::vector<Host> hosts{{.os = "linux",
                                 .arch = "x86_64",
                                 .isa = with_implied({"sse4_2"}),
                                 .libc = Libc::parse("glibc 2.28"),
                                 .python = NumericVersion(3, 8)}};
  const auto is_tried = [&](const char* release, bool is_named) {
    const auto [build, knowledge] = public_wheel(release, "manylinux2010_x86_64");
    return !select({shared(Candidate{.build = build, .knowledge = knowledge})},
                   {.name = "tensorflow", .names_release = is_named}, {}, hosts, {})
                .ranked.empty();
  };
  EXPECT_FALSE(is_tried("tensorflow-2.4.1", false));
  EXPECT_TRUE(is_tried("tensorflow-2.4.1", true));
  EXPECT_FALSE(is_tried("tensorflow-2.4.0", true));
}

}  // namespace
}  // namespace tfget
