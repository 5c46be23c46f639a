#include "client/config/index_settings.hpp"
#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

void put(const Path& path, std::string_view text) {
  write_file(path, text, FileMode::plain, Durability::casual);
}

Strings texts_of(const std::vector<IndexLocation>& locations) {
  Strings texts;
  for (const IndexLocation& location : locations) {
    texts.push_back(location.text + (location.is_explicit ? "!" : ""));
  }
  return texts;
}

struct Requirements : testing::Test {
  RequirementsFile read(std::string_view text) const {
    put(folder.path() / "requirements.txt", text);
    RequirementsFile file;
    file.read(folder.path() / "requirements.txt", {});
    return file;
  }
  Strings specs(std::string_view text) const {
    Strings texts;
    for (const SpecLine& spec : read(text).specs) {
      texts.push_back(spec.text);
    }
    return texts;
  }

  TempDir folder;
};

TEST_F(Requirements, AreReadAsWindowsSavesThem) {
  const std::string text = "numpy==1.19.5  # why\r\n\r\n# note\r\nsix\r\n";
  std::string wide = "\xff\xfe";
  for (const char c : text) {
    wide += {c, '\0'};
  }
  for (const std::string& saved : {text, "\xef\xbb\xbf" + text, wide}) {
    EXPECT_EQ(specs(saved), (Strings{"numpy==1.19.5", "six"}));
  }
}

TEST_F(Requirements, JoinContinuedLinesAsPipDoes) {
  EXPECT_EQ(specs("numpy==1.\\\n19.5\nsix \\\n# ends it\nidna # not continued \\\nwheel\\"),
            (Strings{"numpy==1.19.5", "six", "idna", "wheel"}));
  const Digest a = Digest::of("a");
  const Digest b = Digest::of("b");
  const SpecLine spec =
      read(fmt::format("\nsix==1.16 ; os_name == 'posix'\\\n    --hash=sha256:{} \\\n"
                       "\t--hash sha256:{}\n    # via x\n",
                       a.hex(), b.hex()))
          .specs.at(0);
  EXPECT_EQ(spec.text, "six==1.16 ; os_name == 'posix'");
  EXPECT_EQ(spec.hashes, (std::set{a, b}));
  EXPECT_TRUE(spec.place.ends_with("requirements.txt:2"));
}

TEST_F(Requirements, FollowInclusionsAndOptions) {
  put(folder.path() / "sub/more.txt", "-c limits.txt\nsix");
  put(folder.path() / "sub/limits.txt", "numpy<2");
  const auto file = read("--requirement=sub/more.txt\n-i https://a.test/simple\n-f sub\n--pre");
  ASSERT_EQ(file.specs.size(), 2U);
  EXPECT_TRUE(file.specs[0].only_limits);
  EXPECT_FALSE(file.specs[1].only_limits);
  EXPECT_EQ(file.indexes.main.value().text, "https://a.test/simple");
  EXPECT_EQ(texts_of(file.indexes.find_links), Strings{(folder.path() / "sub").string()});
  EXPECT_TRUE(file.prereleases);
}

TEST_F(Requirements, TakeEveryOptionOnALine) {
  put(folder.path() / "my - wheels/a.whl", "");
  put(folder.path() / "sub/more.txt", "six");
  const auto file = read(
      "--no-index --find-links \"my - wheels\" --only-binary=:all: --no-binary A_b\n"
      "--trusted-host a.test -r sub\\more.txt");
  EXPECT_FALSE(file.indexes.no_index.empty());
  EXPECT_EQ(texts_of(file.indexes.find_links), Strings{(folder.path() / "my - wheels").string()});
  EXPECT_EQ(file.limits.only_binary.on, std::set<std::string>{":all:"});
  EXPECT_EQ(file.limits.only_binary.off, std::set<std::string>{"a-b"});
  EXPECT_EQ(file.specs.size(), 1U);
  EXPECT_TRUE(mentions(file.warnings.at(0), "txt:2: --trusted-host"));
}

TEST_F(Requirements, SayWhichToolMadeAListing) {
  EXPECT_EQ(specs("pkg-resources==0.0.0\nsix == 1.16\nidna===3"),
            (Strings{"six == 1.16", "idna===3"}));
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"numpy=1.19.5=py36_0", "`conda list`"},
           {"_libgcc_mutex=0.1=main", "`conda list`"},
           {"numpy    1.19.5   py36_0  conda-forge", "table"},
           {"Package Version", "table"},
           {"name: research", "environment.yml"},
           {"six @ file:///no/such/six_1605205327372/work", "`pip freeze`"},
           {"six --hash=sha512:00", "128 hex digits"}}) {
    const std::string text = line;
    EXPECT_TRUE(throws(ErrorKind::usage, cause, [&] { read(text); })) << line;
  }
}

TEST_F(Requirements, NameTheLineThatIsWrong) {
  EXPECT_TRUE(throws(ErrorKind::usage, "txt:2: the option `-t`", [&] { read("six\n-t ."); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "txt:1", [&] { read("six --hash=md5:00"); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "includes itself", [&] { read("-r requirements.txt"); }));
}

TEST_F(Requirements, TakeOptionsAsPipsParserDoes) {
  const auto file = read(
      "--extra-index old\n--extra-index-url=a -imain\nsix --no-bin=six -f ignored\n--no-require-h\n"
      "idna --hash sha256:" +
      Digest::of("a").hex());
  EXPECT_EQ(file.indexes.main.value().text, "main");
  EXPECT_EQ(texts_of(file.indexes.extra), Strings{"a"});
  EXPECT_EQ(file.limits.only_binary.off, std::set<std::string>{"six"});
  EXPECT_TRUE(file.indexes.find_links.empty());
  EXPECT_TRUE(mentions(file.warnings.at(0), "txt:3: --find-links is ignored"));
  EXPECT_FALSE(file.needs_hashes());
  EXPECT_TRUE(throws(ErrorKind::usage, "several options start", [&] { read("--no-"); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "needs a value", [&] { read("-r"); }));
}

TEST(RemoteRequirements, ReadNothingOfThisMachine) {
  RequirementsFile file;
  file.read("https://a.test/r.txt", [](const Url&) { return "-f ${PATH}/"; });
  EXPECT_TRUE(mentions(file.indexes.find_links.at(0).text, "https://a.test/$%7BPATH"));
  EXPECT_TRUE(throws(ErrorKind::usage, "on this machine", [&] {
    file.read("https://a.test/r.txt", [](const Url&) { return "-r file:///r.txt"; });
  }));
}

TEST(PipLimits, AddUpOrOverrideAsInPip) {
  PipSettings pip;
  pip.read(
      "[global]\nonly-binary = :all:\nrequire-hashes = y\nconstraint = absent.txt\n"
      "[install]\nno-binary = A_b\nrequire-hashes = off\nuploaded-prior-to = 1970-01-02 "
      "01:00+01:00",
      "one");
  pip.read("[global]\nconstraint =", "two");
  RequirementsFile file;
  file.obey(pip, {});
  EXPECT_TRUE(file.limits.only_binary.is_on("six") && !file.limits.only_binary.is_on("a-b"));
  EXPECT_FALSE(file.needs_hashes());
  EXPECT_EQ(file.limits.uploaded_prior_to, one_day);
  EXPECT_EQ(file.limiting_settings.front(), "only-binary in one");
}

TEST(IndexLayers, AnIndexSetsAsideThoseBelowItAndNoIndexAll) {
  IndexOptions pip{.extra = {IndexLocation{"pip-extra"}}, .find_links = {IndexLocation{"links"}}};
  IndexOptions uv{.extra = {IndexLocation{.text = "uv-extra", .name = "uv"}}};
  RequirementsFile file;
  IndexOptions command;
  const auto combined = [&] { return IndexSettings::combine(pip, uv, file, command, {}); };
  EXPECT_EQ(texts_of(combined().indexes), (Strings{"", "pip-extra", "uv-extra"}));
  uv.main = IndexLocation{"uv"};
  file.indexes.extra.push_back({"file-extra"});
  EXPECT_EQ(texts_of(combined().indexes), (Strings{"pip-extra", "uv", "uv-extra", "file-extra"}));
  file.indexes.main = IndexLocation{"file"};
  EXPECT_EQ(texts_of(combined().indexes), (Strings{"uv-extra!", "file", "file-extra"}));
  command.main = IndexLocation{"command"};
  EXPECT_EQ(texts_of(combined().indexes), (Strings{"uv-extra!", "command"}));
  pip.no_index = "PIP_NO_INDEX";
  EXPECT_TRUE(combined().indexes.empty());
  EXPECT_EQ(texts_of(combined().find_links), Strings{"links"});
}

}  // namespace
}  // namespace tfget
