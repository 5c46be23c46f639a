#include <gtest/gtest.h>

#include <map>

#include "registry/inspect/cross_check.hpp"
#include "registry/inspect/declared.hpp"
#include "registry/server/api/multipart.hpp"

namespace tfget {
namespace {

std::map<std::string, std::string> read_form(std::string_view form, std::size_t piece) {
  std::map<std::string, std::string> parts;
  MultipartReader reader(
      "Multipart/Form-Data; charset=utf-8; boundary=\"edge\"",
      [&](const std::string& name, const std::optional<std::string>& filename) -> ByteSink {
        return [&part = parts[name + filename.value_or("")]](std::string_view bytes) {
          part += bytes;
        };
      });
  for (std::size_t at = 0; at < form.size(); at += piece) {
    reader.feed(form.substr(at, piece));
  }
  reader.finish();
  return parts;
}

TEST(Multipart, ReadsAlikeHoweverTheBytesAreCut) {
  const std::string form =
      "--edge\r\ncontent-disposition: form-data; name=a\r\n\r\n\r\n"
      "--edge\r\nContent-Disposition: form-data; filename=\"x; name=y\"; "
      "name=\"b\"\r\nContent-Type: a/b\r\n\r\n"
      "one\r\n--edg\r\n--\r\n--edge--\r\nafter";
  const std::map<std::string, std::string> expected{{"a", ""},
                                                    {"bx; name=y", "one\r\n--edg\r\n--"}};
  for (std::size_t piece = 1; piece <= form.size(); ++piece) {
    EXPECT_EQ(read_form(form, piece), expected) << piece;
  }
  for (std::size_t size = 0; size < form.rfind("--\r\nafter") + 2; ++size) {
    EXPECT_THROW(read_form(form.substr(0, size), 7), Error) << size;
  }
  EXPECT_THROW(read_form("--edge\r\n" + std::string(40'000, 'a'), 1000), Error);
}

Build cuda_build() {
  const Json json =
      Json::parse(R"({"name": "demo", "version": "1", "tag": "cp36-cp36m-linux_x86_64",
      "isa": ["avx", "avx2"], "glibc": "2.17", "cuda": "10.0", "cudnn": "7", "sass": ["6.1"],
      "libraries": ["libcudart.so.10.0", "libcuda.so.1"]})",
                  "the build");
  return Build::from_json(json.view());
}

TEST(CrossCheck, AllowsWhatPublishAllows) {
  Build stated = cuda_build();
  declare_needs(stated, "FMA, glibc 2.27, cuDNN 7.4, libmore.so.1");
  waive_need(stated, "avx2", "behind dispatch");
  waive_need(stated, "libcuda.so.1", "never opened");
  EXPECT_EQ(misstatements(stated, cuda_build()), Strings());
}

TEST(CrossCheck, FindsEachNeedThatWasDropped) {
  const std::vector<std::function<void(Build&)>> lies{
      [](Build& build) { build.isa.erase("avx2"); },
      [](Build& build) { build.glibc.reset(); },
      [](Build& build) { build.cuda = NumericVersion(11, 0); },
      [](Build& build) { build.cudnn.reset(); },
      [](Build& build) { build.sass.insert(GpuTarget::parse("7.5")); },
      [](Build& build) { build.ptx = build.sass; },
      [](Build& build) { build.libraries.pop_back(); },
      [](Build& build) { build.libraries[0].use = LibraryUse::optional; },
      [](Build& build) { build.unknown.insert("isa"); },
      [](Build& build) { build.tag = Tag::parse("py3-none-any"); },
  };
  for (std::size_t i = 0; i < lies.size(); ++i) {
    Build stated = cuda_build();
    lies[i](stated);
    EXPECT_EQ(misstatements(stated, cuda_build()).size(), 1U) << i;
  }
}

}  // namespace
}  // namespace tfget
