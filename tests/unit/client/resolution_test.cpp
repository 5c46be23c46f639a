#include "tests/unit/client/projects.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

struct Planning : testing::Test, Projects {
  /// "a 2, b 1", or the refusal's lines.
  std::string planned(const Strings& requirements) {
    Strings parts;
    try {
      for (const Step& step : plan(requirements).steps) {
        parts.push_back(step.candidate->build.title());
      }
      return join(parts, ", ");
    } catch (const NoFit& refusal) {
      return fmt::format("{}\n{}", refusal.what(), join(refusal.details(), "\n"));
    }
  }
};

TEST_F(Planning, TakesTheNewestThatFitsUnlessOneIsInstalled) {
  const Candidate& oldest = add("a", "1");
  add("a", "2", {"b"});
  add("a", "3", {"b>=2"});
  add("b", "1");
  EXPECT_EQ(planned({"a"}), "a 2, b 1");
  install(oldest);
  EXPECT_EQ(planned({"a"}), "a 1");
  EXPECT_EQ(planned({"a>1"}), "a 2, b 1");
}

TEST_F(Planning, AddsAnExtraThatIsAskedForLate) {
  add("a", "1", {"c; extra == 'x'"});
  add("b", "1", {"a[x]"});
  add("c", "1");
  EXPECT_EQ(planned({"a"}), "a 1");
  EXPECT_EQ(planned({"a", "b"}), "a 1, b 1, c 1");
}

TEST_F(Planning, NamesAnExtraThatTheReleaseLacks) {
  add("a", "1", {"c; extra == 'and_cuda' and sys_platform == 'win32'", "c; 'docs' == extra"});
  EXPECT_EQ(plan({"a[and-cuda]"}).warnings, Strings());
  EXPECT_EQ(plan({"a[cuda]"}).warnings,
            Strings{"a 1 has no dependencies for the extra cuda; its extras are and-cuda, docs"});
}

TEST_F(Planning, LetsAConstraintLimitButNotAsk) {
  add("a", "1");
  add("a", "2");
  request.constraints = {Requirement::parse("a<2"), Requirement::parse("absent==1")};
  EXPECT_EQ(planned({"a"}), "a 1");
}

TEST_F(Planning, LeavesOutOfAConflictWhatHasNoPartInIt) {
  Strings roots{"a", "z"};
  for (unsigned project = 0; project < 20; ++project) {
    roots.push_back(fmt::format("p{}", project));
    for (unsigned version = 1; version <= 5; ++version) {
      add(roots.back(), std::to_string(version));
    }
  }
  add("a", "1", {"c<2"});
  add("z", "1", {"c>=2"});
  add("c", "1");
  add("c", "2");
  EXPECT_EQ(planned(roots), "the requirements on c conflict\na 1 needs c<2\nz 1 needs c>=2");
}

TEST_F(Planning, BlamesWhatCannotBeMetAndNotADeadEndThatItGotPast) {
  add("a", "1");
  add("a", "2", {"x>=9"});
  add("b", "1", {"c"});
  add("c", "1", {"y>=5"});
  add("x", "1");
  add("y", "1");
  EXPECT_EQ(planned({"a", "b"}),
            "no version matches y>=5\nc 1 needs y>=5\nno other choice avoids that:\n"
            "  you asked for b\n  b 1 needs c");
}

TEST_F(Planning, EntersNoDeadEndTwiceAndExplainsOnOneScreen) {
  constexpr unsigned depth = 12;
  for (unsigned level = 0; level < depth; ++level) {
    for (unsigned version = 1; version <= 10; ++version) {
      add(fmt::format("l{}", level), std::to_string(version),
          {level + 1 < depth ? fmt::format("l{}", level + 1) : "url>=2"});
    }
  }
  add("url", "1");
  add("url", "2");
  const std::string refusal = planned({"l0", "url<2"});
  EXPECT_TRUE(mentions(refusal, "l11 10 needs url>=2; so do 9 other versions of it"));
  EXPECT_TRUE(mentions(refusal, "--verbose"));
  EXPECT_LE(std::ranges::count(refusal, '\n'), 12);
  add("l0", "0.1");
  EXPECT_EQ(planned({"l0", "url<2"}), "l0 0.1, url 1");
}

TEST_F(Planning, TakesAPreReleaseOrAYankedFileWhoeverNamesIt) {
  add("core", "1");
  add("core", "1.2").file.yanked = "";
  add("core", "2rc1");
  add("early", "1", {"core>=2rc1"});
  add("pinned", "1", {"core==1.2"});
  add("app", "1", {"core", "early"});
  EXPECT_EQ(planned({"core"}), "core 1");
  EXPECT_EQ(planned({"app"}), "app 1, core 2rc1, early 1");
  EXPECT_EQ(planned({"core", "pinned"}), "core 1.2, pinned 1");
  EXPECT_EQ(planned({"core>1,<1.9", "pinned"}), "core 1.2, pinned 1");
}

TEST_F(Planning, HoldsADependencyBackRatherThanTakeAnAncientDependent) {
  add("numeric", "1");
  add("numeric", "2");
  add("zjit", "0.1", {"numeric"});
  add("zjit", "0.9", {"numeric<2"});
  EXPECT_EQ(planned({"numeric", "zjit"}), "numeric 1, zjit 0.9");
}

TEST_F(Planning, SaysTrulyWhyANewerVersionWasPassedOver) {
  const auto add_for_windows = [&](const char* version) {
    add("demo", version).build.tag = Tag::parse("cp311-cp311-win_amd64");
  };
  const auto note = [&](const Strings& requirements) { return join(plan(requirements).notes, ""); };
  add("demo", "1");
  add("other", "1", {"demo<2"});
  add("core", "1");
  add("core", "2");
  add_for_windows("2");
  EXPECT_TRUE(mentions(note({"demo"}), "demo 2 was passed over: it has no build for this Python"));
  add("demo", "2", {"core>=2"});
  EXPECT_EQ(note({"demo"}), "");
  EXPECT_EQ(note({"demo", "other"}), "the newer demo 2 was passed over: other 1 needs demo<2");
  EXPECT_TRUE(mentions(note({"demo", "core==1"}), "demo 2 was passed over: it needs core>=2"));
  add("demo", "3").build.isa = {"avx2"};
  add_for_windows("3");
  add_for_windows("4");
  EXPECT_TRUE(mentions(note({"demo"}), "demo 3 was passed over"));
  EXPECT_TRUE(mentions(note({"demo"}), "AVX2"));
}

TEST_F(Planning, ShowsTheChoiceThatItsDependenciesAllow) {
  add("app", "1");
  add("app", "2", {"absent"});
  const Selection selection = plan({"app"}).selection;
  EXPECT_EQ(selection.ranked.front().candidate->build.title(), "app 1");
  ASSERT_EQ(selection.refused.size(), 1U);
  EXPECT_TRUE(mentions(selection.refused.front().reason, "it needs absent"));
}

TEST_F(Planning, ChoosesThePythonWhateverTheOrder) {
  const auto add_for = [&](const char* name, const char* version, const char* tag) {
    add(name, version).build.tag = Tag::parse(tag);
  };
  add_for("a", "1", "cp311-cp311-linux_x86_64");
  add_for("a", "2", "cp312-cp312-linux_x86_64");
  add_for("b", "2", "cp311-cp311-linux_x86_64");
  add_for("b", "1", "cp312-cp312-linux_x86_64");
  std::vector both{env, env};
  both.back().hosts.front().python = NumericVersion(3, 12);
  for (const Strings& order : {Strings{"a", "b"}, Strings{"b", "a"}}) {
    ask(order);
    const Plan planned = Planner(sources, downloader).plan(request, both, PlanDepth::preview);
    EXPECT_EQ(planned.env.hosts.front().python, NumericVersion(3, 12));
  }
}

TEST(Facts, LetOneWheelSpeakForItsRelease) {
  const auto wheel = [](const char* version, const char* tag, const char* build_tag = "") {
    return shared(Candidate{
        .build = {.name = "demo", .version = Version::parse(version), .tag = Tag::parse(tag)},
        .file = {.url = Url::parse("https://index.invalid/file")},
        .build_tag = build_tag});
  };
  Facts facts;
  const auto read = [&](const CandidatePtr& listed) {
    Candidate learned = revision_of(listed);
    learned.learn(
        {.name = "demo", .version = listed->build.version, .cuda = NumericVersion(13, 0)});
    facts.add(shared(learned), "");
    EXPECT_EQ(listed->knowledge, Knowledge::name);
    EXPECT_EQ(facts.of(listed, "")->knowledge, Knowledge::read);
  };
  const auto is_known = [&](const CandidatePtr& other) {
    return facts.of(other, "")->build.cuda.has_value();
  };
  read(wheel("1", "cp311-cp311-manylinux_2_28_x86_64"));
  EXPECT_TRUE(is_known(wheel("1", "cp312-cp312-manylinux_2_28_x86_64")));
  EXPECT_TRUE(is_known(wheel("1", "cp311-cp311-manylinux2014_x86_64", "2")));
  EXPECT_FALSE(is_known(wheel("1.1", "cp311-cp311-manylinux_2_28_x86_64")));
  EXPECT_FALSE(is_known(wheel("1+cpu", "cp311-cp311-manylinux_2_28_x86_64")));
  EXPECT_FALSE(is_known(wheel("1", "cp311-cp311-manylinux_2_28_aarch64")));
  EXPECT_FALSE(is_known(wheel("1", "cp311-cp311-win_amd64")));
  read(wheel("2", "cp311-cp311-linux_x86_64", "1"));
  EXPECT_TRUE(is_known(wheel("2", "cp312-cp312-linux_x86_64", "1")));
  EXPECT_FALSE(is_known(wheel("2", "cp311-cp311-linux_x86_64", "2")));
}

TEST_F(Planning, KeepsToWhatAnInstalledPackageNeedsThroughAnExtra) {
  install(add("core", "1"));
  add("core", "2");
  install(add("lib", "1", {"core<2; extra == 'fast'"}));
  request.upgrade = true;
  EXPECT_EQ(planned({"core"}), "core 2");
  install(add("app", "1", {"lib[fast]"}));
  EXPECT_EQ(planned({"core"}), "core 1");
  EXPECT_EQ(planned({"core", "lib<2"}), "core 1, lib 1");
}

TEST_F(Planning, SaysWhatBecameOfEachPython) {
  add("old", "1");
  add("new", "1").build.tag = Tag::parse("cp312-cp312-linux_x86_64");
  std::vector both{env, env};
  both.back().hosts.front().python = NumericVersion(3, 12);
  ask({"old", "new"});
  try {
    Planner(sources, downloader).plan(request, both, PlanDepth::preview);
    ADD_FAILURE();
  } catch (const NoFit& refusal) {
    EXPECT_STREQ(refusal.what(), "no build of old fits");
    EXPECT_EQ(refusal.details().back(), "with Python 3.11: no build of new fits");
  }
}

TEST_F(Planning, WarnsOfEachInstalledPackageThatItBreaks) {
  install(add("core", "1"));
  add("core", "2");
  install(add("left", "1", {"core<2"}));
  install(add("right", "1", {"core==1"}));
  request.upgrade = true;
  EXPECT_EQ(planned({"core"}), "core 1");
  const Strings warnings = plan({"core>=2"}).warnings;
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_TRUE(mentions(warnings[0], "left 1 is known to need core<2"));
  EXPECT_TRUE(mentions(warnings[1], "right 1 is known to need core==1"));
}

}  // namespace
}  // namespace tfget
