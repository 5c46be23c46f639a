#include "registry/server/web/feedback/hardware.hpp"
#include "registry/server/web/feedback/store.hpp"
#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Host host_with_names() {
  const Json json = Json::parse(R"({"os": "linux", "arch": "x86_64", "hostname": "mallory-pc",
      "cpu": "AMD Ryzen 7 w/ Radeon @ 2GHz", "isa": ["avx2", "/mallory"], "python": "3.11",
      "interpreters": [{"path": "/home/mallory/python", "version": "3.11.2", "origin": "mallory"}],
      "gpus": [{"name": "T4", "cc": "7.5"}, {"name": "T4", "cc": "7.5"}, {"name": "C:\\mallory"}],
      "gpu_problem": {"kind": "stub", "detail": "/home/mallory/stubs"},
      "libraries": {"libcudnn.so.8": "8.9.2-mallory", "libmallory.so": "1"},
      "library_paths": {"libcudnn.so.8": "/home/mallory/lib"}, "system_libraries": ["libmallory.so"],
      "off_path": [{"name": "libcudart.so.12", "path": "/home/mallory"}], "unknown": ["mallory", "driver"]})",
                                "a host");
  return Host::from_json(json.view());
}

Host host_number(std::int64_t number) {
  return {.os = "linux", .arch = "x86_64", .cpu = fmt::format("CPU {}", number)};
}

TEST(Hardware, KeepsTheFactsAndNoNameOrPath) {
  const Host kept = hardware_of(host_with_names());
  EXPECT_FALSE(mentions(kept.to_json().dump(), "mallory"));
  EXPECT_EQ(kept.cpu, "AMD Ryzen 7 with Radeon at 2GHz");
  EXPECT_EQ(kept.gpus.size(), 2U);
  EXPECT_EQ(kept.libraries.at("libcudnn.so.8"), "8.9.2");
  EXPECT_EQ(kept.unknown, std::set<std::string>{"driver"});
  EXPECT_EQ(hardware_of(kept).to_json(), kept.to_json());
}

TEST(Hardware, RefusesADescriptionOverTheLimit) {
  Host host = host_number(1);
  for (std::size_t i = 0; i < largest_hardware; ++i) {
    host.isa.insert(fmt::format("set{}", i));
  }
  EXPECT_TRUE(throws(ErrorKind::usage, "limit is 8192", [&] { hardware_of(host); }));
}

TEST(Hardware, StillTellsThatASystemLibraryIsMissing) {
  const Build build{
      .name = "demo",
      .tag = Tag::parse("py3-none-linux_x86_64"),
      .libraries = {{.name = "libgomp.so.1", .use = LibraryUse::linked, .system = true}}};
  Host host = host_number(1);
  host.python = NumericVersion(3, 11);
  EXPECT_EQ(judge(build, hardware_of(host), Device::cpu).verdict(), Verdict::works);
  host.lacks = {"libgomp.so.1"};
  EXPECT_EQ(judge(build, hardware_of(host), Device::cpu).verdict(), Verdict::fails);
}

TEST(Records, ACauseIsAWordOfTheList) {
  for (const auto& [given, kept] :
       {std::pair("isa", "isa"), std::pair("hang", "hang"), std::pair("/home/x", "error")}) {
    const Json json = Outcome{.cause = given}.to_json();
    EXPECT_EQ(Outcome::from_json(json.view()).cause, kept);
  }
}

TEST(Records, ASpecNamesNoPlace) {
  EXPECT_EQ(BuildRequest::parse_spec("TensorFlow_GPU == 1.12").str(), "tensorflow-gpu==1.12");
  for (const char* spec : {"./a.whl", "a @ file:a", "a; os_name == 'x'", "a===text"}) {
    EXPECT_TRUE(throws(ErrorKind::usage, "not a project", [&] { BuildRequest::parse_spec(spec); }));
  }
}

class Store : public testing::Test {
 protected:
  Store() {
    Database& database = catalog.database();
    database.run("INSERT INTO publishers (name, key, added) VALUES ('p', 'k', 0)");
    database.run(
        "INSERT INTO builds (sha256, project, publisher, published, envelope) VALUES (?, 'demo', "
        "'p', 0, '')",
        {listed.hex()});
  }

  TempDir folder;
  Catalog catalog{open_sqlite(folder.path() / "catalog.sqlite"), ""};
  FeedbackStore store{catalog};
  Digest listed = Digest::of("listed");
};

TEST_F(Store, CountsEqualReportsAndTakesNoneOnOtherBuilds) {
  EXPECT_EQ(store.add(SmokeReport{listed, {.passed = true}, host_with_names()}, 1), 1);
  EXPECT_EQ(store.add(SmokeReport{listed, {.passed = true}, host_with_names()}, 2), 2);
  EXPECT_EQ(store.add(SmokeReport{listed, {.cause = "crash"}, host_with_names()}, 3), 1);
  EXPECT_EQ(store.add(SmokeReport{Digest::of("other"), {}, host_with_names()}, 4), 0);
  const auto tallies = store.reports_on(listed);
  ASSERT_EQ(tallies.size(), 2U);
  EXPECT_EQ(tallies.front().outcome.cause, "crash");
  EXPECT_FALSE(mentions(tallies.front().host.to_json().dump(), "mallory"));
}

TEST_F(Store, TheOldestRowMakesRoom) {
  const Database::Transaction all_at_once(catalog.database());
  for (std::int64_t i = 0; i <= FeedbackStore::most_reports_of_a_build; ++i) {
    store.add(SmokeReport{listed, {}, host_number(i)}, i);
  }
  EXPECT_EQ(store.reports_on(listed).size(), FeedbackStore::most_reports_of_a_build);
  EXPECT_EQ(store.reports_on(listed).back().last_seen, 1);
  for (std::int64_t i = 0; i <= FeedbackStore::most_requests; ++i) {
    store.add(BuildRequest{{.name = fmt::format("p{}", i)}, Device::cpu, host_number(0)}, i);
  }
  EXPECT_EQ(store.count_requests(), FeedbackStore::most_requests);
  EXPECT_EQ(store.requests(FeedbackStore::most_requests - 1, 5).at(0).last_seen, 1);
}

TEST_F(Store, RequestsForOneSpecStandTogether) {
  store.add(BuildRequest{{.name = "b"}, Device::cpu, host_number(1)}, 1);
  store.add(BuildRequest{{.name = "a"}, Device::cpu, host_number(1)}, 2);
  store.add(BuildRequest{{.name = "b"}, Device::gpu, host_number(1)}, 3);
  Strings order;
  for (const RequestTally& tally : store.requests(0, 10)) {
    order.push_back(tally.request.requirement.name);
  }
  EXPECT_EQ(order, (Strings{"b", "b", "a"}));
}

}  // namespace
}  // namespace tfget
