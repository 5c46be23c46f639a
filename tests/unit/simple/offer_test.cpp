#include "registry/server/simple/offer.hpp"

#include <algorithm>

#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

constexpr const char* native = "cp38-cp38-linux_x86_64";
constexpr const char* cuda = R"("cuda": "10.0", "sass": ["6.1"])";
constexpr const char* pascal = R"("driver": "410.48", "gpus": [{"cc": "6.1"}])";

class OfferTest : public testing::Test {
 protected:
  /// `facts` are members of a Build's JSON.
  std::shared_ptr<Candidate> add(const std::string& version, const std::string& tag,
                                 const std::string& facts = R"("isa": [])",
                                 const std::string& name = "a") {
    static const PrivateKey key = PrivateKey::generate();
    const Json json =
        Json::parse(fmt::format(R"({{"name": "{}", "version": "{}", "tag": "{}", {}}})", name,
                                version, tag, facts),
                    "a build");
    const Statement statement{.filename = "file", .build = Build::from_json(json.view())};
    auto candidate = std::make_shared<Candidate>(
        Candidate{.origin = Origin::registry,
                  .build = statement.build,
                  .knowledge = Knowledge::read,
                  .file = {.sha256 = Digest::of(std::to_string(m_builds.size()))},
                  .listed = ListedBuild{{"alice"}, SignedStatement::sign(statement, key)}});
    m_builds.push_back(candidate);
    return candidate;
  }

  BuildsOf builds_of() const {
    return [this](const std::string& name) {
      std::vector<CandidatePtr> found = m_builds;
      std::erase_if(found, [&](const CandidatePtr& each) { return each->build.name != name; });
      return found;
    };
  }

  static Profile profile(const std::string& facts, Device device = Device::automatic) {
    const Json json = Json::parse(
        R"({"os": "linux", "arch": "x86_64", "libc": "glibc 2.31", )" + facts + "}", "a host");
    return {device, {Host::from_json(json.view())}};
  }

  /// Each file as its name, the number of its build, and "!" if it is yanked.
  Strings shown(const Offer& offer) const {
    Strings files;
    for (const Offered& file : offer.files) {
      const auto build =
          std::ranges::find(m_builds, file.build->file.sha256,
                            [](const CandidatePtr& each) { return each->file.sha256; });
      files.push_back(fmt::format("{} {}{}", replace_all(file.filename, ".whl", ""),
                                  build - m_builds.begin(), file.yanked ? "!" : ""));
    }
    std::ranges::sort(files);
    return files;
  }

  Strings shown_to(const Profile& host, const std::string& project = "a") const {
    return shown(host_offer(project, host, builds_of()));
  }

 private:
  std::vector<CandidatePtr> m_builds;
};

TEST_F(OfferTest, SaysWhatMakesABuildUnsafe) {
  const auto why = [&](const char* tag, const char* facts) {
    return why_unsafe(add("1", tag, facts)->build, builds_of());
  };
  EXPECT_EQ(why(native, R"("isa": ["sse2"], "glibc": "2.36")"), "");
  EXPECT_EQ(why(native, R"("isa": ["sse3"])"), "it needs SSE3");
  EXPECT_EQ(why(native, cuda), "it needs CUDA 10.0");
  EXPECT_TRUE(mentions(why(native, R"("unknown": ["isa"])"), "not be determined"));
  EXPECT_EQ(why("cp38-cp38-linux_aarch64", R"("unknown": ["isa"])"), "");
  EXPECT_EQ(why("cp38-cp38-manylinux2014_x86_64", R"("glibc": "2.17")"), "");
  EXPECT_TRUE(
      mentions(why("cp38-cp38-manylinux_2_28_x86_64.manylinux1_x86_64", R"("glibc": "2.17")"),
               "promises to run on 2.5"));
  EXPECT_TRUE(mentions(why(native, R"("libraries": ["libb.so.1"])"), "libb.so.1"));
}

TEST_F(OfferTest, ADependencyInTheRegistryMayBringALibrary) {
  const auto user = add("1", native, R"("libraries": ["libb.so.1"], "requires_dist": ["b>=2"])");
  add("1", native, R"("isa": [])", "b");
  EXPECT_NE(why_unsafe(user->build, builds_of()), "");
  add("2", native, R"("isa": [])", "b")->build.provides = {"libb.so.1"};
  EXPECT_EQ(why_unsafe(user->build, builds_of()), "");
}

TEST_F(OfferTest, OfOneNameTheLiveBuildWithTheFirstTurnIsListed) {
  const auto first = add("1", native, R"("glibc": "2.31")");
  const auto second = add("1", native, R"("glibc": "2.17")");
  second->listed->listing.turn = 1;
  EXPECT_EQ(shown(safe_offer("a", builds_of())), Strings{"a-1-cp38-cp38-linux_x86_64 0"});
  first->file.yanked = "bad";
  EXPECT_EQ(shown(safe_offer("a", builds_of())), Strings{"a-1-cp38-cp38-linux_x86_64 1"});
  second->file.yanked = "bad too";
  EXPECT_EQ(shown(safe_offer("a", builds_of())), Strings{"a-1-cp38-cp38-linux_x86_64 1!"});
}

TEST_F(OfferTest, ALaterDependencyNeitherDropsAFileNorSwapsIt) {
  const auto at = [](Time time, const auto& build) {
    build->file.uploaded = time;
    return build;
  };
  const char* needs_b = R"("libraries": ["libb.so.1"], "requires_dist": ["b"])";
  at(10, add("1", native, needs_b));
  at(20, add("1", native))->listed->listing.turn = 1;
  at(20, add("2", native, needs_b));
  EXPECT_EQ(shown(safe_offer("a", builds_of())), Strings{"a-1-cp38-cp38-linux_x86_64 1"});
  at(30, add("1", native, R"("isa": [])", "b"))->build.provides = {"libb.so.1"};
  const Strings both{"a-1-cp38-cp38-linux_x86_64 1", "a-2-cp38-cp38-linux_x86_64 2"};
  EXPECT_EQ(shown(safe_offer("a", builds_of())), both);
  at(40, add("2", native, R"("isa": [])", "b"));
  EXPECT_EQ(shown(safe_offer("a", builds_of())), both);
}

TEST_F(OfferTest, OfOneNameAndTurnTheBuildThatRunsMostWidelyIsListed) {
  add("1", native, R"("glibc": "2.5")")->file.yanked = "bad";
  add("1", native, R"("glibc": "2.17")");
  add("1", native, R"("glibc": "2.17")");
  add("1", native, R"("glibc": "2.31")");
  add("1", "none-none-linux_x86_64");
  const Offer offer = safe_offer("a", builds_of());
  EXPECT_EQ(shown(offer), Strings{"a-1-cp38-cp38-linux_x86_64 2"});
  EXPECT_EQ(offer.left_out.size(), 4U);
}

TEST_F(OfferTest, AHostSeesOnlyEachPythonsWinner) {
  add("1", "cp38-cp38-manylinux1_x86_64");
  add("1", native, R"("isa": ["avx"])");
  add("1", native, R"("isa": ["avx2"])");
  add("1", "cp36-cp36m-linux_x86_64");
  EXPECT_EQ(shown_to(profile(R"("isa": ["avx"])")),
            (Strings{"a-1-cp36-cp36m-linux_x86_64 3", "a-1-cp38-cp38-linux_x86_64 1"}));
}

TEST_F(OfferTest, AWheelThatPipWouldWronglyPreferGetsANarrowerTag) {
  add("1", "cp36-abi3-linux_x86_64");
  add("1", "py38-none-linux_x86_64", R"("isa": ["avx"])");
  EXPECT_EQ(shown_to(profile(R"("isa": ["avx"])")),
            (Strings{"a-1-cp36-cp36m-linux_x86_64 0", "a-1-cp37-cp37m-linux_x86_64 0",
                     "a-1-py38-none-linux_x86_64 1"}));
}

TEST_F(OfferTest, WhatTfgetWouldPassOverIsForPinsOnly) {
  add("1", native, cuda);
  add("2", native, R"("cuda": "10.0", "ptx": ["5.0"])");
  add("3", native);
  add("4", native, cuda)->file.yanked = "";
  add("5", native, R"("cuda": "10.0", "sass": ["7.5"])");
  add("5", native);
  EXPECT_EQ(shown_to(profile(pascal)),
            (Strings{"a-1-cp38-cp38-linux_x86_64 0", "a-2-cp38-cp38-linux_x86_64 1!",
                     "a-3-cp38-cp38-linux_x86_64 2!", "a-4-cp38-cp38-linux_x86_64 3!"}));
  EXPECT_EQ(shown_to(profile(pascal, Device::cpu)).back(), "a-5-cp38-cp38-linux_x86_64 5");
}

TEST_F(OfferTest, AStandInIsListedOnlyIfItLeadsToTheRightBuild) {
  add("1", native, R"("isa": [])", "tensorflow");
  add("1", native, cuda, "tensorflow");
  EXPECT_EQ(shown_to(profile(pascal), "tensorflow-gpu"),
            Strings{"tensorflow_gpu-1-cp38-cp38-linux_x86_64 1"});
  EXPECT_EQ(shown_to(profile(pascal), "tensorflow-cpu"), Strings());
  EXPECT_EQ(shown_to(profile(pascal, Device::cpu), "tensorflow-gpu"),
            Strings{"tensorflow_gpu-1-cp38-cp38-linux_x86_64 0"});
}

TEST_F(OfferTest, OnlyKnownOfficialWheelsAreHopeless) {
  const Profile old = profile(R"("isa": ["sse2", "pni"], "glibcxx": "3.4.28")");
  const auto hopeless = [&](const std::string& name, const std::string& version) {
    return is_hopeless(name, {fmt::format("{}-{}-cp36-cp36m-manylinux1_x86_64.whl", name, version)},
                       old);
  };
  EXPECT_TRUE(hopeless("tensorflow", "1.12.0"));
  EXPECT_FALSE(hopeless("tensorflow", "1.5.0"));
  EXPECT_FALSE(hopeless("numpy", "1.12.0"));
  EXPECT_TRUE(is_hopeless("tensorflow-gpu", {"tensorflow-gpu-2.12.0.tar.gz"}, old));
}

}  // namespace
}  // namespace tfget
