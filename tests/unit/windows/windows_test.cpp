// What only Windows does. tests/system/test_windows.py runs it under Wine.

#include <gtest/gtest.h>

#include <thread>

#include "schema/base/console.hpp"
#include "schema/base/files.hpp"
#include "schema/base/leases.hpp"
#include "schema/base/process.hpp"
#include "schema/base/system.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget {
namespace {

std::string refusal_of(const std::vector<std::string_view>& paths) {
  try {
    check_file_names(paths);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

ProcessResult run_child(Strings arguments, int seconds = 60) {
  arguments.insert(arguments.begin(), own_executable());
  return run_process({.arguments = arguments,
                      .environment = {{"Tfget_Word", "\u00e9t\u00e9"}, {"windir", std::nullopt}},
                      .time_limit_seconds = seconds});
}

TEST(WindowsPath, HasOneSpelling) {
  EXPECT_EQ(Path(R"(c:\Users\\x\)").string(), "C:/Users/x/");
  EXPECT_EQ(Path(R"(\\?\C:\x)").string(), "C:/x");
  EXPECT_EQ(Path(R"(\\?\UNC\server\share\x)").native(), R"(\\server\share\x)");
  EXPECT_EQ(Path("C:/Lib"), Path(R"(c:\lib)"));
  EXPECT_TRUE(is_within("C:/Env/Lib", "c:/env"));
  EXPECT_FALSE(is_within("C:/Envy", "c:/env"));
}

TEST(WindowsPath, NeverClimbsAboveADriveOrAShare) {
  EXPECT_EQ(Path("C:/x").parent_path().string(), "C:/");
  EXPECT_EQ(Path("C:/").parent_path().string(), "C:/");
  EXPECT_EQ(Path("//server/share/x/../../y").lexically_normal().string(), "//server/share/y");
  EXPECT_EQ(Path("//server/share").parent_path().string(), "//server/share");
  EXPECT_EQ(Path("C:/env/Scripts/x").lexically_relative("c:/ENV/Lib/site").string(),
            "../../Scripts/x");
  EXPECT_TRUE(Path("D:/x").lexically_relative("C:/x").empty());
  EXPECT_EQ((Path("C:/x") / "D:/y").string(), "D:/y");
  for (const char* partial : {"/x", "C:x", "x"}) {
    EXPECT_FALSE(Path(partial).is_absolute()) << partial;
    EXPECT_TRUE(absolute_path(partial).is_absolute()) << partial;
  }
}

TEST(WindowsNames, AreRefusedWhereTheyWouldMeanSomethingElse) {
  EXPECT_EQ(refusal_of({"a/console.py", "a/com10", "Docs/x", "docs/y", ".hidden"}), "");
  for (const char* path : {"a/aux.py", "NUL", "Com1/x", "lpt9.tar.gz", "con .txt"}) {
    EXPECT_TRUE(contains(refusal_of({path}), "name of a device")) << path;
  }
  EXPECT_TRUE(contains(refusal_of({"a/b:stream"}), "holds one of"));
  EXPECT_TRUE(contains(refusal_of({"a./b"}), "ends in a dot"));
  EXPECT_TRUE(contains(refusal_of({"\u00c9.py", "\u00e9.py"}), "differ only in case"));
  EXPECT_TRUE(contains(refusal_of({"build/x", "BUILD"}), "differ only in case"));
}

TEST(WindowsFiles, MayHaveLongNamesInAnyScript) {
  const TempDir folder;
  const Path top = folder.path() / "\u6a21\u578b \U0001f600";
  const Path file = top / std::string(200, 'a') / std::string(200, 'b') / "\u00e9.txt";
  write_file(file, "text");
  EXPECT_EQ(read_text(file), "text");
  EXPECT_EQ(files_under(folder.path()), std::vector<Path>{file});
  EXPECT_EQ(read_text(real_path(file.parent_path() / "\u00c9.TXT")), "text");
  EXPECT_THROW(File::create(top / "file:stream"), Error);
  discard(top);
  EXPECT_TRUE(list_folder(folder.path()).empty());
}

TEST(WindowsFiles, AreMovedOnceABriefReaderLetsGo) {
  const TempDir folder;
  write_file(folder.path() / "held", "text");
  Handle reader(::CreateFileW(system_path(folder.path() / "held").c_str(), GENERIC_READ,
                              FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr));
  const std::jthread scanner([&] {
    sleep_milliseconds(50);
    reader.reset();
  });
  move_path(folder.path() / "held", folder.path() / "moved");
  EXPECT_EQ(read_text(folder.path() / "moved"), "text");
}

TEST(WindowsLocks, ExcludeAndLeaveNothing) {
  const TempDir folder;
  std::optional<FileLock> first(folder.path() / "lock");
  {
    const FileLock second(folder.path() / "lock", [&] { first.reset(); });
    EXPECT_FALSE(first);
  }
  EXPECT_TRUE(list_folder(folder.path()).empty());
}

TEST(WindowsLeases, AreSeizedOnlyFromNobodyElse) {
  const TempDir folder;
  Leases user(folder.path() / "leases");
  Leases pruner(folder.path() / "leases");
  user.share(Digest::of("a"));
  user.share(Digest::of("a"));
  pruner.share(Digest::of("a"));
  EXPECT_FALSE(pruner.try_seize(Digest::of("a")));
  EXPECT_FALSE(user.try_seize(Digest::of("a"))) << "the pruner still shares it";
  user.release(Digest::of("a"));
  EXPECT_TRUE(pruner.try_seize(Digest::of("a")));
}

TEST(WindowsProcess, GetsItsArgumentsAndVariablesAsTheyAre) {
  const Strings words{"",           "a b",        R"(back\ slash\)", R"(q"uote\")",
                      "%PATH% & ^", "two\nlines", "\u6a21"};
  Strings arguments = words;
  arguments.insert(arguments.begin(), "echo");
  EXPECT_EQ(run_child(arguments).output, join(words, "|") + "|\u00e9t\u00e9|unset");
}

TEST(WindowsProcess, TellsHowItEnded) {
  EXPECT_EQ(run_child({"trap"}).ending(), "was killed by SIGILL");
  EXPECT_EQ(run_child({"hang"}, 1).ending(), "did not finish in time");
  EXPECT_EQ(run_process({.arguments = {"C:/absent.exe"}}).exit_code, 127);
}

int act_as_child(const Strings& arguments) {
  if (arguments.front() == "trap") {
    __builtin_trap();
  }
  if (arguments.front() == "hang") {
    ::Sleep(INFINITE);
  }
  write_to(Stream::output, join(Strings(arguments.begin() + 1, arguments.end()), "|") + "|" +
                               environment_value("TFGET_WORD") + "|" +
                               environment_variable("WINDIR").value_or("unset"));
  return 0;
}

}  // namespace
}  // namespace tfget

int main(int argc, char** argv) try {
  tfget::catch_interrupts();
  if (argc > 1 && argv[1][0] != '-') {
    return tfget::act_as_child(tfget::own_arguments(argc, argv));
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
} catch (...) {
  return 1;
}
