#include <gtest/gtest.h>

#include "client/config/toml.hpp"
#include "client/host/detect.hpp"
#include "client/lock/compose.hpp"
#include "client/lock/offer.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

TargetEnv machine(const IsaSet& isa = {}, std::string_view libc = "glibc 2.35",
                  std::string_view python = "3.11") {
  const Host host{.os = "linux",
                  .arch = "x86_64",
                  .isa = isa,
                  .libc = Libc::parse(libc),
                  .python = NumericVersion::parse(python)};
  return {{host}, markers_of(host)};
}

Step wheel(const std::string& filename, const IsaSet& isa = {}) {
  const WheelName name = WheelName::try_parse(filename).value();
  return {
      .candidate = std::make_shared<Candidate>(Candidate{
          .build = {.name = name.name, .version = name.version, .tag = name.tag, .isa = isa},
          .file = {.filename = filename,
                   .url = Url::parse("https://ann:secret@a.test/" + filename + "?signature=secret"),
                   .sha256 = Digest::of(filename + join(isa, ""))}}),
      .requested = name.name == "app"};
}

/// As a reader gets it.
Lock lock_of(const std::vector<HostPlan>& plans) {
  return Lock::parse(compose_lock(plans).str("/project"), "/project/pylock.toml");
}

/// The digests that a machine takes, with or without the tool table.
std::set<Digest> taken(Lock lock, const TargetEnv& env, bool standard_only = false) {
  if (standard_only) {
    lock.hosts.clear();
    lock.artifacts.clear();
  }
  const std::vector envs{env};
  const auto offers = offers_of(lock, {}, {}, envs);
  std::set<Digest> digests;
  for (const LockedPick& pick : offers.front().picks) {
    digests.insert(pick.candidate->file.sha256.value());
  }
  return digests;
}

std::set<Digest> digests_of(const HostPlan& host) {
  std::set<Digest> digests;
  for (const Step& step : host.plan.steps) {
    digests.insert(step.candidate->file.sha256.value());
  }
  return digests;
}

Lock parsed(const std::string& rest) {
  return Lock::parse("lock-version = '1.0'\ncreated-by = 'test'\n" + rest, "/project/pylock.toml");
}

std::string entry(const std::string& name, const std::string& more = "") {
  return fmt::format(
      "[[packages]]\nname = '{0}'\n{1}\nwheels = [{{path = 'w/{2}-1-py3-none-any.whl', hashes = "
      "{{sha256 = '{3}'}}}}]\n",
      name, more, replace_all(name, "-", "_"), Digest::of(name).hex());
}

TEST(Lock, GivesEachOfSeveralLikeHostsItsOwnVersionsAndDependencies) {
  const std::vector<HostPlan> plans{
      {"fast",
       {machine({"avx"}),
        {wheel("app-2-py3-none-linux_x86_64.whl", {"avx"}), wheel("new-1-py3-none-any.whl"),
         wheel("six-1-py3-none-any.whl")}}},
      {"slow",
       {machine(),
        {wheel("app-1-py3-none-linux_x86_64.whl"), wheel("old-1-py3-none-any.whl"),
         wheel("six-1-py3-none-any.whl")}}}};
  const Lock lock = lock_of(plans);
  for (const HostPlan& host : plans) {
    EXPECT_EQ(taken(lock, host.plan.env), digests_of(host));
    EXPECT_EQ(taken(lock, host.plan.env, true), digests_of(plans[1]));
  }
}

TEST(Lock, KeepsAHostOnItsOwnFilesThoughAnothersWouldRankHigher) {
  const std::vector<HostPlan> plans{
      {"added", {machine(), {wheel("app-2-py3-none-any.whl")}}},
      {"pinned", {machine({"avx"}), {wheel("app-1-py3-none-linux_x86_64.whl", {"avx"})}}}};
  const Lock lock = lock_of(plans);
  for (const HostPlan& host : plans) {
    EXPECT_EQ(taken(lock, host.plan.env), digests_of(host)) << host.name;
  }
  EXPECT_EQ(taken(lock, machine({"avx", "avx2"})), digests_of(plans[0]));
}

TEST(Lock, NeedsNoToolTableWhereTagsOrMarkersTellHostsApart) {
  const std::vector<HostPlan> plans{
      {"alpine", {machine({}, "musl 1.2"), {wheel("app-1-cp311-cp311-musllinux_1_1_x86_64.whl")}}},
      {"debian", {machine(), {wheel("app-1-cp311-cp311-manylinux2014_x86_64.whl")}}},
      {"newer", {machine({}, "glibc 2.35", "3.12"), {wheel("app-1-py3-none-any.whl")}}},
      {"older", {machine({}, "glibc 2.35", "3.6"), {wheel("app-0.9-py3-none-any.whl")}}}};
  EXPECT_TRUE(compose_lock(plans).warnings.empty());
  const Lock lock = lock_of(plans);
  EXPECT_EQ(lock.requires_python, ">=3.6");
  for (const HostPlan& host : plans) {
    EXPECT_EQ(taken(lock, host.plan.env, true), digests_of(host)) << host.name;
    EXPECT_EQ(taken(lock, host.plan.env), digests_of(host)) << host.name;
  }
}

TEST(Lock, WritesNoCredentialsAndKeepsNamesAsText) {
  const std::string name = "a\"\\\n[[packages]] \xc3\xa9";
  const std::vector<HostPlan> plans{{name, {machine(), {wheel("app-1-py3-none-any.whl")}}}};
  EXPECT_FALSE(contains(compose_lock(plans).str("/project"), "secret"));
  EXPECT_EQ(lock_of(plans).hosts.at(0).name, name);
  EXPECT_TRUE(lock_of({{"empty", {machine()}}}).packages.empty());
}

TEST(Lock, ReadsPathsFromItsFolderAndVersionsFromWheels) {
  const Lock lock = parsed("novel = 1\n" + entry("six"));
  EXPECT_EQ(lock.packages.at(0).files.at(0).url.file_path(), "/project/w/six-1-py3-none-any.whl");
  EXPECT_EQ(lock.packages.at(0).version, Version::parse("1"));
  EXPECT_TRUE(mentions(lock.warnings.at(0), "`novel`"));
}

TEST(Lock, NamesWhatIsWrong) {
  const std::string package = "[[packages]]\nname = 'six'\nversion = '1'\n";
  const std::map<std::string, std::string> faults{
      {"= 1", "pylock.toml:3: it is not valid TOML"},
      {"packages = 1", "`packages`"},
      {entry("six", "version = '2'"), "not a wheel of six 2"},
      {entry("six", "marker = 'os = 1'"), "marker"},
      {entry("six", "directory.path = '.'"), "only one of"},
      {entry("six") + entry("six"), "two entries for six"},
      {package, "has no file"},
      {package + "vcs = {type = 'git'}", "`url` or a `path`"},
      {package + "sdist = {name = '../six-1.zip', path = 'a'}", "plain file name"},
      {package + "sdist = {hashes = {}}", "`url` or a `path`"},
      {package + "sdist = {path = 'six-1.zip', hashes = {md5 = '00'}}", "no sha256"},
      {"[tool.tfget]\nformat = 1\nhosts = [{name = 'a', with = ['" + Digest().hex() + "']}]",
       "not the digest of an artifact"},
      {replace_all(std::string(100'000, 'a'), "a", "a.") + "a = 1", "nests deeper"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(throws(ErrorKind::usage, fault.second, [&] {
      taken(parsed(fault.first), machine());
    })) << fault.second;
  }
  EXPECT_TRUE(
      throws(ErrorKind::usage, "reads 1.x", [] { Lock::parse("lock-version = '2.0'", "a"); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "no `lock-version`", [] { Lock::parse("[project]", "a"); }));
  EXPECT_TRUE(throws(ErrorKind::failure, "has format 2", [] { parsed("tool.tfget.format = 2"); }));
}

TEST(Lock, RefusesAnEnvironmentThatItIsNotFor) {
  for (const std::string& text :
       Strings{"requires-python = '>=3.12'", "environments = [\"os_name == 'nt'\"]",
               entry("six", "requires-python = '<3'")}) {
    EXPECT_TRUE(throws(ErrorKind::no_fit, "not made for this host",
                       [&] { taken(parsed(text), machine()); }));
  }
}

TEST(Lock, TakesOneOfTwoProjectsThatHoldTheSameFiles) {
  EXPECT_EQ(taken(parsed(entry("tensorflow") + entry("tensorflow-gpu")), machine()),
            std::set{Digest::of("tensorflow-gpu")});
}

TEST(LockMarker, AsksAboutWholeNamesOfExtrasAndGroups) {
  const auto holds = [](std::string_view text) {
    return LockMarker::parse(text).holds({{"os_name", "posix"}}, {{"and-cuda"}, {"dev"}});
  };
  EXPECT_TRUE(holds("'And_CUDA' in extras and os_name == 'posix'"));
  EXPECT_FALSE(holds("'cuda' in extras or \"dev\" in extras"));
  EXPECT_TRUE(holds("('dev'in dependency_groups) and 'docs' not  in dependency_groups"));
  EXPECT_TRUE(holds("'pos' in os_name"));
}

TEST(Toml, CountsNoDotsInStringsOrComments) {
  const std::string dots(200, '.');
  const Json json = parse_toml(
      fmt::format("# it's {0}\na = \"\\\"{0}\"\nb = '''{0}'s'''\nc = 2020-01-02T03:04:05Z", dots),
      "test");
  EXPECT_EQ(json.view()["a"].str(), "\"" + dots);
  EXPECT_EQ(json.view()["c"].str(), "2020-01-02T03:04:05Z");
}

TEST(Toml, KeepsEveryKindOfValue) {
  const Json document = parse_toml(R"(
"a \"key\"" = 'C:\new'
text = "\t\n\u0000\u007F\u00E9\u2028\U0001F600"
empty = ["", [], {}]
numbers = [0xFF, -1_000, 1.5, true]
moments = [2019-02-25, 2019-02-25 10:00:00+01:00]
)",
                                   "a.toml");
  EXPECT_EQ(document, Json::parse(R"({"a \"key\"": "C:\\new",
                                      "text": "\t\n\u0000\u007F\u00E9\u2028\uD83D\uDE00",
                                      "empty": ["", [], {}],
                                      "numbers": [255, -1000, 1.5, true],
                                      "moments": ["2019-02-25", "2019-02-25T10:00:00+01:00"]})",
                                  "a.json"));
}

}  // namespace
}  // namespace tfget
