#include "schema/model/manifest.hpp"

#include <random>

#include "schema/base/json.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

Manifest sample(const Strings& paths, const std::string& link = "") {
  Manifest manifest;
  for (const std::string& path : paths) {
    manifest.files.push_back({path, path.size() % 2 == 0, path.size(), Digest::of(path), {}, link});
  }
  manifest.files.push_back(
      {"large", false, Manifest::block_size + 1, Digest(), {Digest::of("1"), Digest::of("2")}});
  return manifest;
}

/// The text of what was read, or "refused".
std::string reading_of(const std::string& text) {
  try {
    return Manifest::parse(text, "it").str();
  } catch (const Error&) {
    return "refused";
  }
}

TEST(Manifest, IsWrittenAsTheJsonLibraryWould) {
  for (const Manifest& manifest :
       {Manifest(), sample({"a", "b/c"}), sample({"q\"uote", "caf\u00e9"}, "to\t\\")}) {
    const std::string text = manifest.str();
    const Json json = Json::parse(text, "it");
    EXPECT_EQ(json.dump(), text);
    EXPECT_EQ(reading_of(text), text);
    EXPECT_EQ(reading_of(json.pretty()), text);
  }
}

TEST(Manifest, ReadsTheSameWhicheverWayItIsRead) {
  const std::string whole = sample({"a", "b/c", "caf\u00e9"}).str();
  const std::string_view letters = "\"\\,:{}[]019af./ \n\x80";
  std::mt19937 random(7);
  for (int round = 0; round < 4000; ++round) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 2, random() % 2,
                 letters[random() % letters.size()]);
    // A space in front leaves it to the library.
    ASSERT_EQ(reading_of(text), reading_of(" " + text)) << text;
  }
}

}  // namespace
}  // namespace tfget
