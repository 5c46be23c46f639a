#include "registry/choose/select.hpp"

#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

struct Select : testing::Test {
  Candidate& offer(const std::string& label, std::string_view version, const IsaSet& isa = {},
                   Origin origin = Origin::registry) {
    const auto added = std::make_shared<Candidate>();
    candidates.push_back(added);
    Candidate& candidate = *added;
    candidate.origin = origin;
    candidate.knowledge = origin == Origin::registry ? Knowledge::read : Knowledge::name;
    candidate.build = {.name = "demo",
                       .version = Version::parse(version),
                       .tag = Tag::parse("cp311-cp311-linux_x86_64"),
                       .isa = isa};
    candidate.file = {.filename = label, .sha256 = Digest::of(label)};
    return candidate;
  }
  Selection selection() const { return select(candidates, query, policy, hosts, {}); }
  std::string ranked() const {
    Strings labels;
    for (const Judged& judged : selection().ranked) {
      labels.push_back(judged.candidate->file.filename);
    }
    return join(labels, " ");
  }

  std::vector<CandidatePtr> candidates;
  Query query{.name = "demo"};
  Policy policy;
  std::vector<Host> hosts{{.os = "linux",
                           .arch = "x86_64",
                           .isa = with_implied({"avx2"}),
                           .libc = Libc::parse("glibc 2.28"),
                           .python = NumericVersion(3, 11)}};
};

TEST_F(Select, RanksByVersionThenWidthThenLateness) {
  offer("old", "1.0", {"avx2"});
  offer("avx", "2.0", {"avx"});
  offer("plain", "2.0");
  offer("rebuilt", "2.0");
  offer("avx512", "3.0", {"avx512f"});
  EXPECT_EQ(ranked(), "avx rebuilt plain old");
  EXPECT_EQ(selection().refused.at(0).judgement.findings.at(0).cause, Cause::isa);
  policy.ignored = {Cause::isa};
  EXPECT_EQ(ranked(), "avx512 avx rebuilt plain old");
}

TEST_F(Select, FitsEveryHost) {
  offer("plain", "1.0");
  offer("avx", "1.0", {"avx"});
  hosts.push_back(hosts.front());
  hosts.back().isa = with_implied({"sse4_2"});
  EXPECT_EQ(ranked(), "plain");
  EXPECT_TRUE(mentions(selection().refused.at(0).judgement.findings.at(0).message, "on host 2"));
  hosts.back().name = "old-node";
  EXPECT_TRUE(
      mentions(selection().refused.at(0).judgement.findings.at(0).message, "on host old-node"));
}

TEST_F(Select, WantsCudaOnlyWithAGpu) {
  offer("cpu", "1.0");
  Build& cuda = offer("cuda", "1.0").build;
  cuda.cuda = NumericVersion(12, 2);
  cuda.sass = {GpuTarget::parse("8.0")};
  EXPECT_EQ(ranked(), "cpu cuda");
  hosts.front().driver = NumericVersion::parse("535.104.05");
  hosts.front().gpus = {{"A100", ComputeCapability::parse("8.0")}};
  EXPECT_EQ(ranked(), "cuda");
  policy.device = Device::cpu;
  EXPECT_EQ(ranked(), "cpu cuda");
}

TEST_F(Select, TakesARegistrysYankOnlyByDigest) {
  offer("yanked", "1.0").file.yanked = "wrong sums";
  query.exact = true;
  EXPECT_EQ(selection().refused.at(0).reason, "it was yanked: wrong sums");
  query.digest_prefix = Digest::of("yanked").short_hex();
  offer("sound", "1.0");
  EXPECT_EQ(ranked(), "yanked");
}

TEST_F(Select, TakesAnIndexsYankOnlyForAPinAndAsALastResort) {
  offer("yanked", "1.0", {}, Origin::index).file.yanked = "";
  EXPECT_EQ(ranked(), "");
  query.exact = true;
  EXPECT_EQ(ranked(), "yanked");
  offer("sound", "1.0", {}, Origin::index);
  EXPECT_EQ(ranked(), "sound");
}

TEST_F(Select, TakesAPreReleaseWhenAskedOrAlone) {
  offer("candidate", "2.0rc1");
  offer("windows", "1.0").build.tag = Tag::parse("cp311-cp311-win_amd64");
  EXPECT_EQ(ranked(), "candidate");
  offer("final", "1.0");
  EXPECT_EQ(ranked(), "final");
  policy.prereleases = true;
  EXPECT_EQ(ranked(), "candidate final");
}

TEST_F(Select, StopsGuessingAfterThreeLargeMissesOrManySmallOnes) {
  for (const bool is_small : {false, true}) {
    const std::size_t most = is_small ? most_misses : most_large_misses;
    candidates.clear();
    offer("unread", "1.0", {}, Origin::index);
    offer("known", "0.9");
    for (std::size_t count = 0; count < most; ++count) {
      EXPECT_EQ(ranked(), "unread known");
      Candidate& miss = offer("miss", std::to_string(count + 2), {"avx512f"}, Origin::index);
      miss.knowledge = Knowledge::read;
      miss.is_small = is_small;
    }
    EXPECT_EQ(ranked(), "known");
    EXPECT_TRUE(mentions(selection().refused.back().reason,
                         fmt::format("{} other builds were downloaded", most)));
  }
}

TEST_F(Select, PrefersAnOlderWheelToCompiling) {
  offer("wheel", "1.0", {}, Origin::index);
  Candidate& source = offer("sdist", "2.0", {}, Origin::index);
  source.is_sdist = true;
  source.build.tag = Tag::parse("py3-none-any");
  EXPECT_EQ(ranked(), "sdist wheel");
  offer("windows", "2.0", {}, Origin::index).build.tag = Tag::parse("cp311-cp311-win_amd64");
  EXPECT_EQ(ranked(), "wheel sdist");
}

TEST_F(Select, ObeysTheCutOffHashesAndSignaturePolicy) {
  offer("early", "1.0", {}, Origin::index).file.uploaded = 100;
  offer("late", "2.0", {}, Origin::index).file.uploaded = 101;
  policy.exclude_newer = 100;
  EXPECT_EQ(ranked(), "early");
  policy = {};
  query.hashes.sha256 = {Digest::of("late")};
  EXPECT_EQ(ranked(), "late");
  policy.require_signed = true;
  EXPECT_EQ(ranked(), "");
}

}  // namespace
}  // namespace tfget
