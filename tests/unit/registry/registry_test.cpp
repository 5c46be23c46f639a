#include "registry/publish/registry.hpp"

#include "registry/net/netrc.hpp"
#include "registry/net/pip_settings.hpp"
#include "registry/net/proxy.hpp"
#include "registry/publish/key_files.hpp"
#include "registry/read/index_page.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/base/files.hpp"
#include "schema/trust/tuf.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

TEST(Url, ResolvesTheExamplesOfRfc3986) {
  const Url base = Url::parse("http://a/b/c/d;p?q");
  // Each is a reference, a space, and the path and query that it leads to.
  for (const char* example : {"g /b/c/g",
                              "./g /b/c/g",
                              "g/ /b/c/g/",
                              "/g /g",
                              "?y /b/c/d;p?y",
                              "g?y /b/c/g?y",
                              "#s /b/c/d;p?q",
                              "g?y#s /b/c/g?y",
                              ";x /b/c/;x",
                              " /b/c/d;p?q",
                              ". /b/c/",
                              "./ /b/c/",
                              ".. /b/",
                              "../g /b/g",
                              "../.. /",
                              "../../../g /g",
                              "/./g /g",
                              "/../g /g",
                              "g. /b/c/g.",
                              "..g /b/c/..g",
                              "./../g /b/g",
                              "./g/. /b/c/g/",
                              "g/../h /b/c/h",
                              "g;x=1/../y /b/c/y",
                              "g?y/../x /b/c/g?y/../x",
                              "g#s/../x /b/c/g",
                              "./g:h /b/c/g:h",
                              "g?h:i /b/c/g?h:i"}) {
    const auto [reference, target] = cut(example, " ");
    EXPECT_EQ(base.resolve(reference).str(), "http://a" + std::string(target)) << reference;
  }
  EXPECT_EQ(base.resolve("//g").str(), "http://g/");
  EXPECT_THROW(base.resolve("g:h"), Error);
}

TEST(Url, TakesWhatIndexesWriteAndRespellsNoEscape) {
  const Url page = Url::parse("https://a.test/simple/x/");
  for (const auto& [link, target] : std::map<std::string, std::string>{
           {"../../x 1.0-é.whl", "/x%201.0-%C3%A9.whl"},
           {"/x-1+cpu%2B%2b%7E.whl?a=b+c%2F%3D[]", "/x-1+cpu%2B%2b%7E.whl?a=b+c%2F%3D[]"},
           {"/50%/%2e%2e/a\\b|c:d@e?", "/50%/%2e%2e/a%5Cb%7Cc:d@e?"},
           {"/a//b/../c/.", "/a//c/"}}) {
    EXPECT_EQ(page.resolve(link).str(), "https://a.test" + target);
  }
  EXPECT_EQ(page.resolve("x#a=b c#d").fragment, "a=b c#d");
  EXPECT_EQ(page.resolve("x-1%2Ba+b%.whl").filename(), "x-1+a+b%.whl");
  EXPECT_EQ(Url::parse("file:///C:/Program Files/x").str(), "file:///C:/Program%20Files/x");
}

TEST(Url, TakesAnyPasswordAndHost) {
  const Url url = Url::parse("https://ann@a.test:p@ [é]^%:@10.0.0.1.a_b.test:8443//x");
  EXPECT_EQ(url.credentials, "ann@a.test:p@ [é]^%:");
  EXPECT_EQ(url.str(), "https://10.0.0.1.a_b.test:8443//x");
  EXPECT_EQ(Url::parse(url.str_with_credentials()).credentials, url.credentials);
  EXPECT_EQ(Url::parse("http://[::FFFF:10.0.0.1]").host, "::ffff:10.0.0.1");
  try {
    Url::parse("https://ann:secret/@a.test");
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "an https URL has no valid host and port");
  }
}

TEST(Url, KeepsPasswordsToItself) {
  const Url url = Url::parse("HTTPS://ann:p%40ss@Host.test:443/a b?token=1#f");
  EXPECT_EQ(url.credentials, "ann:p@ss");
  EXPECT_EQ(url.str(), "https://host.test/a%20b?token=1");
  EXPECT_EQ(url.shown(), "https://host.test/a%20b");
  EXPECT_EQ(Url::parse(url.str_with_credentials()).credentials, url.credentials);
  EXPECT_EQ(url.resolve("c").credentials, "");
}

TEST(Url, ReadsHostsAndPaths) {
  EXPECT_EQ(Url::parse("http://[::1]:8080").authority(), "[::1]:8080");
  EXPECT_EQ(Url::parse(Url::from_path("/a b/50%#?").str()).file_path().string(), "/a b/50%#?");
  EXPECT_EQ(Url::parse("http://a/x\r\ny").path, "/x%0D%0Ay");
  for (const char* bad : {"ftp://a", "http://", "http://a:65536", "http://a b", "file://srv/x"}) {
    EXPECT_THROW(Url::parse(bad), Error) << bad;
  }
}

TEST(Proxy, IsSkippedForWhatNoProxyCovers) {
  const ProxyRules rules{"proxy.test:3128", "proxy.test:3128",
                         "A.test, .b.test,*.c.test,d.test:8080,192.0.2.0/25,::1"};
  for (const std::string host :
       {"a.test", "x.a.test", "b.test", "x.c.test", "x.d.test:8080", "192.0.2.127", "[::1]"}) {
    EXPECT_FALSE(rules.proxy_for(Url::parse("https://" + host))) << host;
  }
  for (const std::string host : {"xa.test", "a.test.example", "d.test", "192.0.2.128"}) {
    EXPECT_EQ(rules.proxy_for(Url::parse("https://" + host)).value().port, 3128) << host;
  }
  const Url url = Url::parse("http://a.test");
  EXPECT_FALSE((ProxyRules{"proxy.test", "", "*"}.proxy_for(url)));
  EXPECT_FALSE((ProxyRules{"", "proxy.test", ""}.proxy_for(url)));
  EXPECT_TRUE(throws(ErrorKind::usage, "socks5", [&] { ProxyRules{"socks5://p"}.proxy_for(url); }));
}

TEST(IndexPage, ReadsHtmlAndJsonAlike) {
  const Url page = Url::parse("https://index.test/simple/a/");
  const auto filled = [](std::string_view text) {
    return replace_all(text, "HEX", Digest::of("a").hex());
  };
  const auto html = parse_html_page(filled(R"(<!-- <a href="hidden.whl"> --><abbr href=x>
      <A HREF="../../f/a-1%2Bcpu.whl?x&amp;y#sha256=HEX" data-requires-python=">=3.8,&#60;4"
         data-core-metadata='sha256=HEX' data-upload-time=1970-01-02T00:00:00Z>other text</a>
      <a href="file:///local.whl"></a><a href="mailto:ann"></a><a name=top>
      <base href="https://files.test/"><a data-yanked href=a-2.whl>)"),
                                    page);
  const auto json = parse_json_page(filled(R"({"meta": {"api-version": "1.1"}, "files": [
      {"filename": "a-1+cpu.whl", "url": "../../f/a-1%2Bcpu.whl?x&y", "hashes": {"sha256": "HEX"},
       "requires-python": ">=3.8,<4", "core-metadata": {"sha256": "HEX"}, "yanked": false,
       "upload-time": "1970-01-02T00:00:00.5Z"},
      {"filename": "local.whl", "url": "file:///local.whl"},
      {"filename": "a-2.whl", "url": "//files.test/a-2.whl", "yanked": true}]})"),
                                    page);
  for (const auto& files : {html.files, json.files}) {
    ASSERT_EQ(files.size(), 2U);
    EXPECT_EQ(files[0].filename, "a-1+cpu.whl");
    EXPECT_EQ(files[0].url.str(), "https://index.test/f/a-1%2Bcpu.whl?x&y");
    EXPECT_EQ(files[0].requires_python, ">=3.8,<4");
    EXPECT_EQ(files[0].uploaded, one_day);
    EXPECT_TRUE(files[0].sha256 == Digest::of("a") && files[0].metadata_sha256 == Digest::of("a"));
    EXPECT_TRUE(files[0].has_metadata && !files[0].yanked);
    EXPECT_EQ(files[1].url.str(), "https://files.test/a-2.whl");
    EXPECT_TRUE(files[1].yanked && !files[1].sha256 && !files[1].has_metadata);
  }
  EXPECT_TRUE(throws(ErrorKind::unreachable, "newer than version 1",
                     [&] { parse_json_page(R"({"meta": {"api-version": "2.0"}})", page); }));
}

TEST(PipSettings, LayersSectionsAndFiles) {
  PipSettings settings;
  settings.read(
      "[install]\nindex_url = https://install.test\n[global]\nindex-url = https://global.test\n"
      "extra-index-url =\n  https://a.test\n  # note\n  https://b.test\ntimeout: 5\n"
      "[download]\nno-index = yes\n",
      "one");
  EXPECT_EQ(words(settings.value("extra-index-url")),
            (Strings{"https://a.test", "https://b.test"}));
  EXPECT_FALSE(settings.find("no-index").is_on());
  settings.read("[global]\ndefault-timeout = 9\nno-index = True\nindex-url = https://late.test",
                "two");
  EXPECT_EQ(settings.value("index-url"), "https://install.test");
  EXPECT_EQ(settings.value("timeout"), "9");
  EXPECT_TRUE(settings.find("no-index").is_on());
}

TEST(Netrc, ReadsMachinesButNotTheDefault) {
  using Logins = std::map<std::string, std::string>;
  EXPECT_EQ(parse_netrc("# note\nmachine A.test login ann password default\n"
                        "default login any password thing\nmachine b.test\n password p#q\n"),
            (Logins{{"a.test", "ann:default"}, {"b.test", ":p#q"}}));
  EXPECT_EQ(parse_netrc("machine a.test login ann password \"a \\\"b\\\"\"\nmacdef init\n"
                        "cd machine x\nput\n\nmachine b.test user bob password \"\""),
            (Logins{{"a.test", "ann:a \"b\""}, {"b.test", "bob:"}}));
}

constexpr Time now = 1'700'000'000;

struct Publishing : testing::Test {
  Publishing() { registry.add_publisher("ann", key.public_key(), now); }

  /// "one" has other needs than any other bytes.
  static SignedStatement statement(std::string_view bytes, const PrivateKey& signer,
                                   int inspector = 1) {
    const Build build{.name = "demo",
                      .version = Version::parse("1"),
                      .tag = Tag::parse("py3-none-any"),
                      .glibc = NumericVersion::parse(bytes == "one" ? "2.17" : "2.28"),
                      .inspector = inspector};
    return SignedStatement::sign(
        {"demo-1-py3-none-any.whl", BlobId::of(bytes), BlobId::of("manifest"), build}, signer);
  }
  Registry::Outcome publish(std::string_view bytes, Time time = now, int inspector = 1) {
    return registry
        .publish(statement(bytes, key, inspector), MemorySource(bytes), "manifest", {}, time)
        .outcome;
  }
  std::string file(const std::string& path) const {
    return read_file(registry.folder() / path, limits::text_file);
  }
  /// Reads the public files as a client does.
  RegistryReader reader(Time time = now) {
    return {{"test", Url::from_path(registry.folder()), {first_root}},
            TrustStore::forgetful(),
            fetcher,
            time};
  }
  std::vector<ListedBuild> builds() { return reader().builds_of("demo"); }
  std::int64_t version() const {
    return RoleDocument::parse(file("metadata/timestamp.json"), "timestamp").version();
  }

  Reporter silent;
  Fetcher fetcher{{}, silent};
  TempDir folder;
  PrivateKey key = PrivateKey::generate();
  Registry registry = Registry::create(folder.path() / "public", {}, 30, now);
  Digest first_root = registry.fingerprint();
};

TEST_F(Publishing, ListsEachBuildOnce) {
  EXPECT_EQ(publish("one"), Registry::Outcome::added);
  EXPECT_EQ(publish("one", now + 5), Registry::Outcome::unchanged);
  EXPECT_EQ(publish("one", now + 9, 2), Registry::Outcome::restated);
  const auto listed = builds();
  ASSERT_EQ(listed.size(), 1U);
  EXPECT_EQ(listed[0].listing.published, now);
  EXPECT_EQ(listed[0].statement().build.inspector, 2);
  EXPECT_EQ(file(listed[0].statement().artifact.path()), "one");
}

TEST_F(Publishing, RefusesAStrangerAndWrongBytes) {
  const auto send = [&](const SignedStatement& signed_statement) {
    registry.publish(signed_statement, MemorySource("one"), "manifest", {}, now);
  };
  EXPECT_TRUE(throws(ErrorKind::integrity, "not an enrolled publisher",
                     [&] { send(statement("one", PrivateKey::generate())); }));
  EXPECT_TRUE(throws(ErrorKind::integrity, "", [&] { send(statement("two", key)); }));
  EXPECT_FALSE(reader().holds("demo"));
  EXPECT_FALSE(is_file(registry.folder() / BlobId::of("two").path()));
}

TEST_F(Publishing, KeepsAYankUntilItIsTakenBack) {
  publish("one");
  registry.yank(Digest::of("one").short_hex(), "wrong sums", now);
  publish("one", now, 2);
  EXPECT_EQ(builds().at(0).listing.yanked, "wrong sums");
  registry.yank(Digest::of("one").short_hex(), std::nullopt, now);
  registry.renew(std::nullopt, now + one_day);  // The index is again one that was once retired.
  EXPECT_FALSE(builds().at(0).listing.yanked);
  EXPECT_TRUE(throws(ErrorKind::usage, "no build", [&] { registry.yank("000000", "", now); }));
}

TEST_F(Publishing, RaisesVersionsThoughTheClockGoesBack) {
  for (const Time clock : {now + 1000, now, now, now - one_day}) {
    const auto before = version();
    registry.renew(std::nullopt, clock);
    EXPECT_GT(version(), before);
  }
}

TEST_F(Publishing, CollectsRetiredFilesOnceReadersAreDone) {
  const Path indexes = registry.folder() / "targets/projects";
  publish("one");
  publish("two", now + 60);
  EXPECT_EQ(list_folder(indexes).size(), 2U);
  registry.renew(std::nullopt, now + one_day);
  EXPECT_EQ(list_folder(indexes).size(), 1U);
  // The root, the timestamp, and the snapshot and targets of this moment and of the one before.
  EXPECT_EQ(list_folder(registry.folder() / "metadata").size(), 6U);
  EXPECT_EQ(builds().size(), 2U);
}

TEST_F(Publishing, RenewingMendsExpiryAndALostIndex) {
  publish("one");
  const Time late = now + 31 * one_day;
  EXPECT_TRUE(throws(ErrorKind::integrity, "expired", [&] { reader(late); }));
  discard(registry.folder() / "targets");
  Registry::open(registry.folder(), {}).renew(std::nullopt, late);
  EXPECT_NO_THROW(reader(late));
  EXPECT_EQ(builds().size(), 1U);
}

TEST_F(Publishing, NoticesKeysThatAnotherProcessRotated) {
  Registry other = Registry::open(registry.folder(), {});
  RootProposal proposal = other.propose_root({.expires = now + one_day}, true, now);
  proposal.sign(read_private_key(other.state_folder() / "keys/root"));
  other.apply_root(proposal, now);
  publish("one");
  EXPECT_EQ(builds().size(), 1U);
  EXPECT_EQ(reader().expires(), now + one_day);
  EXPECT_EQ(reader().root_files().size(), 3U);
  EXPECT_EQ(reader().newest_root(), registry.fingerprint());
}

TEST_F(Publishing, RevokesTokensWithThePublisherAndHidesItsBuilds) {
  publish("one");
  registry.catalog().access().add_token(Digest::of("secret"), {"ann", Scope::publish}, now);
  EXPECT_EQ(registry.revoke_publisher("ann", "stolen", now).tokens, 1U);
  EXPECT_FALSE(registry.catalog().access().find_token(Digest::of("secret")).value().is_live(now));
  EXPECT_TRUE(builds().empty());
  const ListedBuild kept = reader().builds_of("demo", Distrusted::kept).at(0);
  EXPECT_TRUE(mentions(kept.distrust, "ann was revoked on 2023-11-14: stolen"));
  EXPECT_EQ(kept.listing.yanked, kept.distrust);
}

TEST_F(Publishing, SignsItsOwnBuildsAgainWithANewKey) {
  const PrivateKey old_key = registry.own_key(now);
  key = old_key;
  publish("one");
  EXPECT_EQ(Registry::open(registry.folder(), {}).rotate_own_key(now), 1U);
  EXPECT_NE(registry.own_key(now).public_key(), old_key.public_key());
  EXPECT_EQ(builds().at(0).signed_statement.signer(), registry.own_key(now).public_key());
  EXPECT_TRUE(throws(ErrorKind::integrity, "not an enrolled", [&] { publish("two"); }));
}

TEST_F(Publishing, MakesAnotherOwnKeyOnceThatIsRevoked) {
  key = registry.own_key(now);
  publish("one");
  registry.revoke_publisher("registry", "stolen", now);
  key = registry.own_key(now);
  publish("two");
  ASSERT_EQ(builds().size(), 1U);
  EXPECT_EQ(builds()[0].statement().artifact.sha256, Digest::of("two"));
}

TEST_F(Publishing, LetsNoPinBeMetByWhatTheRegistrySigned) {
  key = registry.own_key(now);
  publish("one");
  TrustStore trust = TrustStore::forgetful();
  trust.pin_publishers({{"demo", {key.public_key().id()}}});
  EXPECT_TRUE(RegistryReader(reader().address(), trust, fetcher, now).builds_of("demo").empty());
}

TEST_F(Publishing, RefusesACatalogueThatHasLostItsRoots) {
  registry.catalog().database().run("DELETE FROM settings");
  EXPECT_TRUE(throws(ErrorKind::failure, "holds no registry",
                     [&] { Registry::open(registry.folder(), {}); }));
}

TEST_F(Publishing, KeepsPrivateKeysOutOfThePublicFolder) {
  const Path other = folder.path() / "other";
  EXPECT_TRUE(throws(ErrorKind::usage, "private keys",
                     [&] { Registry::create(other, other / "state", 30, now); }));
  EXPECT_EQ(stamp_of(registry.state_folder())->permissions, 0700);
}

}  // namespace
}  // namespace tfget
