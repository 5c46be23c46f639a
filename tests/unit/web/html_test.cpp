#include "registry/server/web/html.hpp"

#include "registry/server/web/build_table.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"
#include "registry/server/web/needs_table.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Build build_with(std::string_view members) {
  const Json json = Json::parse(
      fmt::format(R"({{"name": "demo", "version": "1", "tag": "cp311-cp311-linux_x86_64", {}}})",
                  members),
      "a build");
  return Build::from_json(json.view());
}

TEST(Html, EscapesEveryArgumentButHtml) {
  const std::string text = R"(<i a="b" c='d'>&{})";
  EXPECT_EQ(html("<p>{}</p>", text).markup(),
            "<p>&lt;i a=&quot;b&quot; c=&#39;d&#39;&gt;&amp;{}</p>");
  EXPECT_EQ(html("<p>{}{}{}</p>", html("<b>{}</b>", "<"), std::string_view(">"), 7).markup(),
            "<p><b>&lt;</b>&gt;7</p>");
}

TEST(Html, ShowsControlCharactersAndKeepsLines) {
  EXPECT_EQ(Html("a\x1b\n\tb\xff\xc3\xa9").markup(), "a\\x1b\n\tb\\xff\xc3\xa9");
}

TEST(Html, SentenceMarksCodeAndKeepsNames) {
  EXPECT_EQ(sentence("run `a <b>` now").markup(), "Run <code>a &lt;b&gt;</code> now");
  EXPECT_EQ(sentence("cuDNN is `old").markup(), "cuDNN is `old");
  EXPECT_EQ(sentence("").markup(), "");
}

TEST(Paging, SlicesAndKeepsTheQuery) {
  const Fields query{{"page", "2"}, {"q", "a&b"}, {"cc", ""}};
  const Paging paging(query, 2);
  EXPECT_EQ(paging.of(std::vector{1, 2, 3}).size(), 1U);
  EXPECT_TRUE(paging.of(std::vector{1}).empty());
  EXPECT_TRUE(mentions(paging.links(5, query).markup(), "?q=a%26b&amp;page=3"));
  EXPECT_TRUE(Paging({}, 2).links(2, {}).empty());
  EXPECT_TRUE(throws(ErrorKind::usage, "whole number", [] { Paging({{"page", "0"}}, 2).size(); }));
}

TEST(Labels, NameThePythonsOfATag) {
  for (const auto& [tag, label] :
       {std::pair("cp36-cp36m-linux_x86_64", "3.6"), std::pair("cp38-abi3-win_amd64", "3.8+"),
        std::pair("cp313-cp313t-linux_x86_64", "3.13t"), std::pair("py2.py3-none-any", "2.x, 3.x"),
        std::pair("pp39-pypy39_pp73-linux_x86_64", "PyPy 3.9"),
        std::pair("none-none-win_amd64", "")}) {
    EXPECT_EQ(python_label(Tag::parse(tag)), label);
  }
}

TEST(GpuStrip, TellsMachineCodeFromPtxAndNeither) {
  const Build build = build_with(R"("cuda": "11.8", "sass": ["7.0"], "ptx": ["7.0"])");
  const std::string strip = gpu_strip(build, {{6, 1}, {7, 5}, {8, 6}}).markup();
  EXPECT_TRUE(mentions(strip, "6.1: does not run"));
  EXPECT_TRUE(mentions(strip, "7.5: has machine code"));
  EXPECT_TRUE(mentions(strip, "8.6: compiles PTX"));
}

TEST(NeedsTable, LeavesOutNoEvidence) {
  const std::string table =
      needs_table(build_with(R"("isa": ["avx2"], "unknown": ["cudnn"], "evidence": [
      {"fact": "isa:avx2", "file": "a.so", "detail": "first"}, {"fact": "cuda", "detail": "second"},
      {"fact": "waived:isa:fma", "detail": "<third>"}, {"fact": "", "detail": "fourth"}])"))
          .markup();
  for (const char* part : {"a.so", "first", "second", "Waived", "&lt;third&gt;", "fourth",
                           "Could not be determined"}) {
    EXPECT_TRUE(mentions(table, part));
  }
}

}  // namespace
}  // namespace tfget
