#include "client/sources/precedence.hpp"

#include <deque>

#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

/// Lists files written as "VERSION:CONTENT". One with no content has no digest.
class FakeSource : public Source {
 public:
  FakeSource(Kind role, const std::string& host, Strings listed, IndexLocation configured)
      : Source(role, Url::parse("https://" + host + "/simple"), std::move(configured)),
        m_files(std::move(listed)) {}

  Claim claim(const std::string& /*name*/) const override { return claims; }
  ProjectListing list(const std::string& name) const override {
    ++times_asked;
    if (is_dead) {
      fail(ErrorKind::unreachable, "{} is dead", url().host);
    }
    ProjectListing listing{this, {}, url().as_folder().str() + name + "/", tracks, alternates};
    for (const std::string& text : m_files) {
      const auto [version, content] = cut(text, ":");
      Candidate candidate{.build = {.name = name, .version = Version::parse(version)}};
      candidate.file.filename = fmt::format("{}-{}-py3-none-any.whl", name, version);
      candidate.file.url = url().resolve(candidate.file.filename);
      candidate.file.sha256 = content.empty() ? std::nullopt : std::optional(Digest::of(content));
      candidate.file.yanked = yanked;
      listing.files.push_back(std::make_shared<Candidate>(candidate));
    }
    return listing;
  }

  Claim claims = Claim::none;
  bool is_dead = false;
  std::optional<std::string> yanked;
  std::set<std::string> tracks;
  std::set<std::string> alternates;
  mutable int times_asked = 0;

 private:
  Strings m_files;
};

struct Order : testing::Test {
  FakeSource& add(const std::string& host, Strings files, Source::Kind kind = Source::Kind::index) {
    return sources.emplace_back(kind, host, std::move(files),
                                IndexLocation{host == "public" ? "" : host, "SET_" + host});
  }

  ProjectFiles list(const std::string& name = "acme") {
    Precedence rules{
        .is_public = [](const Source& source) { return source.url().host == "public"; },
        .trust = &trust,
        .assigned = assigned,
        .hashes = hashes};
    SourceList indexes;
    for (const FakeSource& source : sources) {
      (source.kind() == Source::Kind::owner ? rules.owners : indexes).push_back(&source);
    }
    rules.indexes = [&] { return indexes; };
    return list_project(name, rules);
  }

  /// Each as HOST/VERSION.
  std::string files(const std::string& name = "acme") {
    Strings found;
    for (const CandidatePtr& candidate : list(name).files) {
      found.push_back(candidate->file.url.host + "/" + candidate->build.version.str());
    }
    return join(found, " ");
  }

  bool is_disputed(const std::string& name = "acme") {
    return throws(ErrorKind::integrity, "two indexes list", [&] { list(name); });
  }

  std::deque<FakeSource> sources;
  TrustStore trust = TrustStore::forgetful();
  Strings assigned;
  std::set<Digest> hashes;
};

TEST_F(Order, ANameThatARegistryHoldsIsShownToNoIndex) {
  add("empty", {"3:c"}, Source::Kind::owner);
  FakeSource& team = add("team", {"1:a"}, Source::Kind::owner);
  const FakeSource& index = add("public", {"1:other", "99:x"});
  team.claims = Source::Claim::sole;
  EXPECT_EQ(files(), "team/1");
  EXPECT_EQ(index.times_asked, 0);
  team.claims = Source::Claim::shared;
  EXPECT_EQ(files(), "team/1 public/99");
  trust.pin_publishers({{"acme", {"key"}}});
  EXPECT_EQ(files(), "team/1");
  team.claims = Source::Claim::none;
  EXPECT_TRUE(throws(ErrorKind::integrity, "pinned", [&] { list(); }));
}

TEST_F(Order, ThePublicIndexGivesWayInEitherOrder) {
  add("public", {"1:stranger", "99:x"});
  add("corp", {"1:a"});
  EXPECT_EQ(files(), "corp/1");
  EXPECT_TRUE(mentions(list().note, "https://corp/simple/ (SET_corp)"));
  sources.pop_front();
  EXPECT_EQ(list().note, "");
  add("public", {"99:x"});
  EXPECT_EQ(files(), "corp/1");
}

TEST_F(Order, TwoOthersAreRefusedUntilTheUserSays) {
  add("corp", {"1:a"});
  const FakeSource& proxy = add("proxy", {"1:stranger", "99:x"});
  add("public", {"99:x"});
  EXPECT_TRUE(throws(ErrorKind::integrity, "(SET_corp) and https://proxy/simple/ (SET_proxy)",
                     [&] { list(); }));
  assigned = {"https://corp/simple"};
  EXPECT_EQ(files(), "corp/1");
  EXPECT_EQ(proxy.times_asked, 1);
  assigned.emplace_back("https://proxy/simple/");
  EXPECT_EQ(files(), "corp/1 proxy/1 proxy/99");
  assigned = {"https://elsewhere/simple"};
  EXPECT_TRUE(throws(ErrorKind::usage, "none of the indexes", [&] { list(); }));
}

TEST_F(Order, AFileInCommonMergesAndItsYankCounts) {
  add("one", {"1:a"});
  add("three", {"3:c"});
  add("two", {"1:a", "2:b", "3:c"}).yanked = "broken";
  EXPECT_EQ(files(), "one/1 three/3 two/2");
  EXPECT_EQ(list().files.front()->file.yanked, "broken");
}

TEST_F(Order, ANameInCommonIsNotAFile) {
  add("one", {"1:"});
  add("two", {"1:", "99:"});
  EXPECT_TRUE(is_disputed());
}

TEST_F(Order, TracksNeedsOneSideAndAlternateLocationsBoth) {
  FakeSource& one = add("one", {"1:a"});
  FakeSource& two = add("two", {"2:b"});
  two.alternates = {"https://one/simple/acme/"};
  EXPECT_TRUE(is_disputed());
  one.alternates = {"https://two/simple/acme/"};
  EXPECT_EQ(files(), "one/1 two/2");
  one.alternates.clear();
  one.tracks = {"https://two/simple/other/"};
  EXPECT_TRUE(is_disputed());
  two.tracks = one.tracks = {"https://origin/simple/acme/"};
  EXPECT_EQ(files(), "one/1 two/2");
  two.tracks.clear();
  one.tracks = {"https://two/simple/acme/"};
  EXPECT_EQ(files(), "one/1 two/2");
}

TEST_F(Order, LocalLabelsMergeOnlyAVendorsProject) {
  add("proxy", {"2.1.0:a", "2.2.0:b"});
  add("vendor", {"2.1.0+cu118:c"});
  EXPECT_EQ(files("torch"), "proxy/2.1.0 proxy/2.2.0 vendor/2.1.0+cu118");
  EXPECT_TRUE(is_disputed("torchtriton"));
  for (const std::string file : {"2.1.0+corp:c", "2.0.0+cu118:c"}) {
    sources.pop_back();
    add("vendor", {file});
    EXPECT_TRUE(is_disputed("torch")) << file;
  }
}

TEST_F(Order, FindLinksAddAndJoinNothing) {
  add("links", {"1:a", "2:b", "99:x"}, Source::Kind::links);
  add("corp", {"1:a"});
  EXPECT_EQ(files(), "links/1 links/2 links/99");
  add("proxy", {"99:x"});
  EXPECT_TRUE(is_disputed());
}

TEST_F(Order, ARequiredHashSettlesIt) {
  add("proxy", {"1:stranger"});
  add("corp", {"1:a"});
  hashes = {Digest::of("neither")};
  EXPECT_TRUE(is_disputed());
  hashes = {Digest::of("a")};
  EXPECT_EQ(files(), "corp/1");
}

TEST_F(Order, ADeadIndexStopsItThoughAnotherHasTheName) {
  add("corp", {"1:a"});
  add("old", {}).is_dead = true;
  EXPECT_TRUE(throws(ErrorKind::unreachable, "old is dead", [&] { list(); }));
}

TEST_F(Order, AnUpstreamSparesOnlyPipsDefault) {
  add("team", {"99:x"}, Source::Kind::upstream);
  add("public", {}).is_dead = true;
  EXPECT_EQ(files(), "team/99");
  add("corp", {"1:a"});
  EXPECT_TRUE(is_disputed());
}

}  // namespace
}  // namespace tfget
