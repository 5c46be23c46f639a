#include "registry/server/simple/page.hpp"

#include "registry/read/upstream_listing.hpp"
#include "registry/server/simple/profile.hpp"
#include "registry/server/simple/shim_wheel.hpp"
#include "schema/archive/wheel.hpp"
#include "schema/base/encoding.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Host host_of(std::string_view text) {
  const Json json = Json::parse(text, "a host");
  return Host::from_json(json.view());
}

TEST(Page, FollowsTheQualitiesInAccept) {
  const std::string json(json_page_type);
  const std::string html(html_page_type);
  EXPECT_EQ(page_type_for(""), plain_page_type);
  EXPECT_EQ(page_type_for("*/*"), plain_page_type);
  EXPECT_EQ(page_type_for(json + ", " + html + "; q=0.1, text/html; q=0.01"), json);
  EXPECT_EQ(page_type_for(json + ";q=0.2, " + html + ";q=0.25"), html);
  EXPECT_EQ(page_type_for("text/html, " + json), json);
  EXPECT_EQ(page_type_for("*/*, text/html;q=0"), json);
  EXPECT_EQ(page_type_for("Application/vnd.pypi.simple.latest+json"), json);
  EXPECT_EQ(page_type_for("image/png, ;,"), std::nullopt);
}

TEST(Page, ReadsBackInBothFormsWithItsTextIntact) {
  const IndexFile file{.filename = "a-1.0+avx-py3-none-any.whl",
                       .sha256 = Digest::of("wheel"),
                       .size = 5,
                       .uploaded = parse_time("2020-01-01T12:00:00Z"),
                       .requires_python = ">=3.6,<4",
                       .yanked = "\"><a href=\"b.whl\">&",
                       .has_metadata = true,
                       .metadata_sha256 = Digest::of("metadata"),
                       .upload_time = "2020-01-01T12:00:00.123456Z"};
  const ProjectPage page{
      "a", {{file, "../../" + percent_encode(file.filename)}}, "<a href=c>", {"<a href=d>"}};
  const Url url = Url::parse("https://example.org/team/simple/a/");
  for (const auto& read : {parse_html_page(format_html_page(page), url).files,
                           parse_json_page(format_json_page(page), url).files}) {
    ASSERT_EQ(read.size(), 1U);
    EXPECT_EQ(read[0].url.path, "/team/a-1.0%2Bavx-py3-none-any.whl");
    EXPECT_EQ(read[0].sha256, file.sha256);
    EXPECT_EQ(read[0].yanked, file.yanked);
    EXPECT_EQ(read[0].requires_python, file.requires_python);
    EXPECT_EQ(read[0].metadata_sha256, file.metadata_sha256);
    EXPECT_EQ(read[0].upload_time, file.upload_time);
  }
}

TEST(Page, PromisesSizesOnlyWhereItHasThem) {
  ProjectPage page{"a", {{{.filename = "a-1.0.tar.gz"}, "link"}}};
  EXPECT_TRUE(mentions(format_json_page(page), R"("api-version":"1.0")"));
  page.files[0].file.size = 1;
  EXPECT_TRUE(mentions(format_json_page(page), R"("api-version":"1.1")"));
  EXPECT_TRUE(mentions(format_json_page(page), R"("versions":["1.0"])"));
}

TEST(Profile, KeepsWhatSteersAChoiceAndNothingElse) {
  const Host host = host_of(R"({"os": "linux", "arch": "x86_64", "cpu": "Alice's Xeon",
      "isa": ["avx", "amx_bf16"], "libc": "glibc 2.28", "glibcxx": "3.4.25", "python": "3.6",
      "driver": "410.48", "gpus": [{"name": "A", "cc": "6.1"}, {"name": "B", "cc": "6.1"}],
      "libraries": {"libcudnn.so.7": "7.4.1", "libcublas.so.9.0": "9.1.85"},
      "library_paths": {"libcudnn.so.7": "/home/alice/libcudnn.so.7"},
      "system_libraries": ["libmpi.so.40", "libalice.so.1"]})");
  const std::string text = Profile{Device::gpu, {host, host}}.str();
  EXPECT_LT(text.size(), 120U);
  const Profile read = Profile::parse(text);
  EXPECT_EQ(read.device, Device::gpu);
  ASSERT_EQ(read.hosts.size(), 1U);
  EXPECT_EQ(read.hosts[0].to_json(), host_of(R"({"os": "linux", "arch": "x86_64",
      "isa": ["avx", "amx_bf16"], "libc": "glibc 2.28", "glibcxx": "3.4.25", "driver": "410.48",
      "gpus": [{"name": "GPU", "cc": "6.1"}], "libraries": {"libcudnn.so.7": "7.4.1",
      "libcublas.so.9.0": "9.1.85", "libmpi.so.40": ""}})")
                                         .to_json());
}

TEST(Profile, FormatOneNeverChanges) {
  const Profile read = Profile::parse("1-oLiAgWlDRUFBQUFBQUFBQWeGioelPaUurDAgda4");
  EXPECT_EQ(read.hosts.at(0).isa, (IsaSet{"avx2", "sse2", "vfpv4"}));
  EXPECT_EQ(read.hosts.at(0).libraries.at("libcudart.so.10.0"), "10.0.130");
  EXPECT_TRUE(read.hosts.at(0).unknown.contains("driver"));
}

TEST(Profile, RefusesWhatIsCutShortNewerOrTooLarge) {
  const Host host = host_of(R"({"os": "linux", "arch": "x86_64", "libc": "glibc 2.28"})");
  const std::string text = Profile{Device::cpu, {host}}.str();
  for (std::size_t length = 0; length < text.size(); ++length) {
    EXPECT_TRUE(throws(ErrorKind::usage, "cannot be read",
                       [&] { Profile::parse(text.substr(0, length)); }));
  }
  EXPECT_TRUE(throws(ErrorKind::usage, "format 1", [&] { Profile::parse("2" + text.substr(1)); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "4096", [] { Profile::parse(std::string(4097, 'A')); }));
  Profile many;
  for (std::uint32_t minor = 0; minor <= limits::profile_hosts; ++minor) {
    many.hosts.emplace_back(host).glibcxx = NumericVersion(3, minor);
  }
  EXPECT_TRUE(throws(ErrorKind::usage, "16 kinds of host", [&] { many.str(); }));
}

TEST(ShimWheel, IsASoundWheelThatDependsOnTheBuild) {
  const ShimWheel stand_in("tensorflow-gpu",
                           {.name = "tensorflow", .version = Version::parse("1.12.0")});
  const MemorySource bytes(stand_in.wheel);
  const Wheel wheel(bytes);
  EXPECT_EQ(wheel.metadata().name, "tensorflow-gpu");
  EXPECT_EQ(wheel.metadata().requires_dist, Strings{"tensorflow===1.12.0"});
  EXPECT_EQ(wheel.record_warning(wheel.manifest()), "");
}

TEST(UpstreamListing, HoldsOnlyForItsSignerNameAndTime) {
  const PrivateKey key = PrivateKey::generate();
  const std::string envelope = UpstreamListing{"six", 1000, "page"}.sign(key).dump();
  const auto verify = [&](const PrivateKey& signer, const char* name, Time now) {
    return UpstreamListing::verify(envelope, signer.public_key(), name, now);
  };
  EXPECT_EQ(verify(key, "six", 999).page, "page");
  EXPECT_TRUE(throws(ErrorKind::integrity, "expired", [&] { verify(key, "six", 1000); }));
  EXPECT_TRUE(throws(ErrorKind::integrity, "signed for `six`", [&] { verify(key, "numpy", 0); }));
  EXPECT_TRUE(
      throws(ErrorKind::integrity, "verify", [&] { verify(PrivateKey::generate(), "six", 0); }));
}

TEST(UpstreamListing, PlainHttpIsSafeOnlyOnLoopback) {
  for (const char* safe : {"https://example.org", "http://127.0.0.1:80", "http://[::1]"}) {
    EXPECT_TRUE(is_safe_route(Url::parse(safe))) << safe;
  }
  for (const char* open : {"http://example.org", "http://127.example.org"}) {
    EXPECT_FALSE(is_safe_route(Url::parse(open))) << open;
  }
}

}  // namespace
}  // namespace tfget
