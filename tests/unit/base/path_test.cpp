#include "schema/base/path.hpp"

#include <filesystem>
#include <random>

#include "schema/base/files.hpp"
#include "schema/base/spelling.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

std::string random_path(std::mt19937& random) {
  const Strings segments{"a", "a.b", "a-b", ".", "..", ".a", "a.", "b.tar.gz", "B"};
  Strings chosen(random() % 5);
  for (std::string& segment : chosen) {
    segment = segments[random() % segments.size()];
  }
  return (random() % 2 == 0 ? "/" : "") + join(chosen, "/") +
         (!chosen.empty() && random() % 4 == 0 ? "/" : "");
}

TEST(Path, AgreesWithTheStandardLibrary) {
  std::mt19937 random(8);
  for (int round = 0; round < 5000; ++round) {
    const Path own = random_path(random);
    const Path other = random_path(random);
    const std::filesystem::path model = own.string();
    SCOPED_TRACE(own.string() + " and " + other.string());
    ASSERT_EQ(own.parent_path().string(), model.parent_path().string());
    ASSERT_EQ(own.filename().string(), model.filename().string());
    ASSERT_EQ(own.stem().string(), model.stem().string());
    ASSERT_EQ(own.extension().string(), model.extension().string());
    ASSERT_EQ(own.lexically_normal().string(), model.lexically_normal().string());
    ASSERT_EQ((own / other).string(), (model / other.string()).string());
    const std::filesystem::path from = normal_path(own).string();
    const std::filesystem::path to = normal_path(other).string();
    ASSERT_EQ(normal_path(own).lexically_relative(normal_path(other)).string(),
              from.lexically_relative(to).string());
    ASSERT_EQ(normal_path(own) < normal_path(other), from < to);
  }
}

TEST(Path, HasOneSlashBetweenNamesAndKeepsBackslashes) {
  EXPECT_EQ(Path("//a///b\\c//").string(), "/a/b\\c/");
}

TEST(Path, IsMadeRealAsFarAsItExists) {
  const TempDir folder;
  const Path root = real_path(folder.path());
  make_directories(root / "deep/er");
  make_link("deep/er", root / "short");
  EXPECT_EQ(real_path(root / "short/../new/file").string(), (root / "deep/new/file").string());
  EXPECT_EQ(files_under(root), std::vector<Path>{root / "short"});
}

TEST(Spelling, NamesOnlyWhatIsClose) {
  const Strings names{"install", "inspect", "list",           "lock",
                      "--env",   "--extra", "tensorflow-gpu", "tensorflow"};
  const std::map<std::string, std::string> meant{{"instal", "install"},
                                                 {"isntall", "install"},
                                                 {"lsit", "list"},
                                                 {"insp", "inspect"},
                                                 {"--evn", "--env"},
                                                 {"TensorFlwo", "tensorflow"},
                                                 {"ls", ""},
                                                 {"numpy", ""},
                                                 {"install", ""},
                                                 {"tensorflowgpu", "tensorflow-gpu"},
                                                 {"", ""}};
  for (const auto& [typed, name] : meant) {
    EXPECT_EQ(likely_meant(typed, names), name) << typed;
  }
}

TEST(WindowsQuote, SuitsBothShellsWhereItCan) {
  EXPECT_EQ(windows_quote(R"(C:\env\a.whl)"), R"(C:\env\a.whl)");
  EXPECT_EQ(windows_quote("tensorflow>=2,<3"), R"("tensorflow>=2,<3")");
  EXPECT_EQ(windows_quote("it's $5"), "'it''s $5'");
}

}  // namespace
}  // namespace tfget
