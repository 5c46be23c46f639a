#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/time.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

using namespace std::string_view_literals;

ProcessResult shell(const std::string& script, int seconds = 60) {
  return run_process({.arguments = {"/bin/sh", "-c", script}, .time_limit_seconds = seconds});
}

TEST(Text, Splits) {
  EXPECT_EQ(split(",a,", ','), (Strings{"", "a", ""}));
  EXPECT_EQ(words("  a\tb \n"), (Strings{"a", "b"}));
  EXPECT_EQ(lines("a\r\n\nb\rc"), (Strings{"a", "", "b", "c"}));
}

TEST(Text, ReadsOnlyWholeNumbers) {
  EXPECT_EQ(parse_uint("18446744073709551615"), UINT64_MAX);
  for (const char* bad : {"", "-1", "+1", " 1", "1x", "18446744073709551616"}) {
    EXPECT_FALSE(parse_uint(bad)) << bad;
  }
}

TEST(Text, IsMadeSafeForATerminal) {
  std::string text = "\x1b[2J\n\xff caf\xc3\xa9 ";
  append_utf8(text, 0x202e);
  EXPECT_EQ(printable(text), "\\x1b[2J\\x0a\\xff caf\xc3\xa9 \\u202e");
}

TEST(Text, SurvivesAShell) {
  for (const std::string word : {"", "a b", "it's", "$HOME `x` \\ \" *", "numpy>=1\n"}) {
    EXPECT_EQ(shell(shell_command({"printf", "[%s]", word})).output, "[" + word + "]");
  }
}

TEST(Text, RoundsSizesIntoTheNextUnit) {
  EXPECT_EQ(human_size(999), "999 B");
  EXPECT_EQ(human_size(999'949), "999.9 kB");
  EXPECT_EQ(human_size(999'999), "1.0 MB");
}

TEST(Encoding, FollowsRfc4648) {
  for (const auto& [bytes, text] :
       {std::pair{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foobar", "Zm9vYmFy"}}) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
  }
  EXPECT_EQ(to_base64url("\xfb\xff"), "-_8");
  EXPECT_EQ(from_base64("-_8"), "\xfb\xff");
  EXPECT_FALSE(from_base64("Z") || from_base64("Zg=a") || from_hex("abc") || from_hex("-1"));
  EXPECT_EQ(from_hex("00Ff"), "\0\xff"sv);
}

TEST(Encoding, KeepsEveryByteAtEveryLength) {
  std::string bytes;
  for (int next = 256; next >= 0; --next) {
    EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
    EXPECT_EQ(from_base64(to_base64url(bytes)), bytes);
    bytes += static_cast<char>(next);
  }
  EXPECT_EQ(to_hex("\0\x7f\x80\xff"sv), "007f80ff");
}

TEST(Encoding, TakesNothingButDigits) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string one(1, static_cast<char>(byte));
    const bool is_hex = contains("0123456789abcdefABCDEF", one);
    const bool is_base64 = is_alnum(one.front()) || contains("+/-_", one);
    for (const std::size_t count : {2, 4}) {
      const std::string run(count, one.front());
      for (const std::size_t place : {0, 2, 4}) {
        EXPECT_EQ(from_hex(std::string("00ff").insert(place, run)).has_value(), is_hex) << byte;
        EXPECT_EQ(from_base64(std::string("Zm9v").insert(place, run)).has_value(),
                  is_base64 || (one == "=" && place == 4))
            << byte;
      }
    }
  }
}

TEST(Encoding, RefusesMalformedUtf8) {
  EXPECT_TRUE(is_utf8("\xf4\x8f\xbf\xbf\xe2\x82\xac"));
  for (const char* bad :
       {"\x80", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    EXPECT_FALSE(is_utf8(bad)) << to_hex(bad);
  }
}

TEST(Encoding, GoesByTheByteOrderMarkAndGuessesNothing) {
  const auto decoded = [](const char* hex) { return to_hex(decode_text(from_hex(hex).value())); };
  for (const char* saved :
       {"61c3a90d0a", "efbbbf61c3a90d0a", "fffe6100e9000d000a00", "feff006100e9000d000a"}) {
    EXPECT_EQ(decoded(saved), "61c3a90d0a") << saved;
  }
  for (const char* kept : {"", "61", "61006200", "c2a0e2808befbbbf1a"}) {
    EXPECT_EQ(decoded(kept), kept);
  }
  EXPECT_EQ(decoded("e90a"), "efbfbd0a");
  EXPECT_EQ(decoded("fffe00dc0a0000dc41"), "efbfbd0aefbfbdefbfbd");
  EXPECT_EQ(unmarked_text("caf\xe9"), "caf\xe9");
}

TEST(Encoding, AStreamMayBeCutAnywhere) {
  for (const char* saved : {"fffe61003dd800de6200", "efbbbf61f09f988062"}) {
    TextStream stream;
    std::string text;
    const std::string bytes = from_hex(saved).value();
    for (const char byte : bytes) {
      text += stream.feed({&byte, 1});
    }
    EXPECT_EQ(to_hex(text + stream.finish()), "61f09f988062") << saved;
  }
}

TEST(Json, NamesTheDocumentAndTheField) {
  const Json json = Json::parse(R"({"gpus": [{"memory": -1}], "format": 2})", "host.json");
  const JsonView memory = json.view()["gpus"].items().at(0)["memory"];
  EXPECT_TRUE(throws(ErrorKind::usage, "host.json: `gpus[0].memory`", [&] { memory.size(); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "`os`", [&] { json.view()["os"].str(); }));
  EXPECT_TRUE(throws(ErrorKind::failure, "has format 2", [&] { json.view().expect_format(1); }));
  EXPECT_TRUE(json.view()["absent"]["deeper"].items().empty());
}

TEST(Json, TurnsEveryFaultIntoAnError) {
  for (const char* bad : {"", "{", "{} x", "[1e999]", "\"\xff\"", "<html>"}) {
    EXPECT_TRUE(throws(ErrorKind::integrity, "root", [&] {
      Json::parse(bad, "root", ErrorKind::integrity);
    })) << bad;
  }
  const Json huge = Json::parse("18446744073709551615", "it");
  EXPECT_THROW(huge.view().integer(), Error);
}

TEST(Json, BoundsItsDepthOutsideStrings) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + R"("\"[[[")" + std::string(depth, ']');
  };
  EXPECT_NO_THROW(Json::parse(nested(limits::json_depth), "it"));
  EXPECT_TRUE(throws(ErrorKind::usage, "limit",
                     [&] { Json::parse(nested(limits::json_depth + 1), "it"); }));
}

TEST(Json, HasOneCanonicalForm) {
  EXPECT_EQ(Json::parse(R"({"b": [1, null], "a": "\n\"\u00e9"})", "it").canonical(),
            "{\"a\":\"\n\\\"\xc3\xa9\",\"b\":[1,null]}");
  EXPECT_TRUE(throws(ErrorKind::integrity, "floating-point", [] { Json(0.5).canonical(); }));
}

TEST(Time, ReadsRfc3339) {
  for (const char* text : {"2023-11-14T22:13:20Z", "2023-11-14 22:13:20.999",
                           "2023-11-15T03:43:20+05:30", "2023-11-14T14:13:20-08:00"}) {
    EXPECT_EQ(parse_time(text), 1'700'000'000) << text;
  }
  for (const char* bad : {"", "2023-02-29", "2023-13-01", "2023-1-1", "2023-01-01T24:00:00Z",
                          "2023-01-01T00:00:00Zx"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
  EXPECT_EQ(format_time(parse_time("2400-02-29").value()), "2400-02-29T00:00:00Z");
  EXPECT_EQ(format_time(-1), "1969-12-31T23:59:59Z");
}

TEST(Process, TellsHowAChildEnded) {
  const ProcessResult failed = shell("cat; echo out; echo err >&2; exit 3");
  EXPECT_EQ(failed.ending(), "exited with code 3");
  EXPECT_EQ(failed.output, "out\n");
  EXPECT_EQ(failed.last_lines(5), Strings{"err"});
  EXPECT_EQ(shell("ulimit -c 0; kill -ILL $$").ending(), "was killed by SIGILL");
  EXPECT_EQ(run_process({{"/no/such/program"}}).exit_code, 127);
}

TEST(Process, EndsAtTheTimeLimitWithItsOutput) {
  const ProcessResult result = shell("trap '' TERM; echo started; sleep 600 & wait", 1);
  EXPECT_TRUE(result.timed_out);
  EXPECT_FALSE(result.succeeded());
  EXPECT_EQ(result.output, "started\n");
}

TEST(Process, KeepsTheEndOfLongOutput) {
  const ProcessResult result = shell("head -c 3000000 /dev/zero; echo end");
  EXPECT_LE(result.output.size(), limits::child_output);
  EXPECT_TRUE(result.output.ends_with("end\n"));
}

TEST(Process, SetsAndUnsetsVariables) {
  const Command command{{"/bin/sh", "-c", "echo $ADDED ${HOME-unset}; pwd"},
                        {{"ADDED", "yes"}, {"HOME", std::nullopt}},
                        "/"};
  EXPECT_EQ(run_process(command).output, "yes unset\n/\n");
}

TEST(Files, AreReplacedAndNeverWrittenInPlace) {
  const TempDir folder;
  const Path path = folder.path() / "new/file";
  write_file(path, "first");
  ASSERT_TRUE(try_hard_link(path, folder.path() / "link"));
  write_file(path, "second", FileMode::secret);
  EXPECT_EQ(read_file(path, 6), "second");
  EXPECT_EQ(read_text(folder.path() / "link"), "first");
  EXPECT_EQ(stamp_of(path)->permissions, 0600);
  EXPECT_THROW(read_file(path, 5), Error);
}

TEST(Files, LeaveNothingBehindAfterAFailedWrite) {
  const TempDir folder;
  write_file(folder.path() / "taken/file", "");
  EXPECT_THROW(write_file(folder.path() / "taken", "text"), Error);
  EXPECT_EQ(list_folder(folder.path()).size(), 1U);
}

TEST(Files, CompareFoldersBySegment) {
  EXPECT_TRUE(is_within(normal_path("/a/./b/"), "/a"));
  EXPECT_FALSE(is_within("/ab", "/a"));
  EXPECT_FALSE(is_within(normal_path("/a/../b"), "/a"));
}

}  // namespace
}  // namespace tfget
