#include <filesystem>

#include "client/env/layout.hpp"
#include "client/env/scripts.hpp"
#include "client/env/transaction.hpp"
#include "client/host/cpu.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

namespace fs = std::filesystem;

void put(const Path& path, std::string_view text, FileMode mode = FileMode::plain) {
  write_file(path, text, mode, Durability::casual);
}

/// Those of `names` that the CPU can use.
std::string usable(const CpuidLeaves& leaves, std::string_view names) {
  const IsaSet isa = usable_isa(leaves);
  Strings found = words(names);
  std::erase_if(found, [&](const std::string& name) { return !isa.contains(name); });
  return join(found, " ");
}

TEST(Cpu, PentiumG5400HasNoAvxThoughItIsRecent) {
  const CpuidLeaves leaves{
      .basic = {0x906ea, 0, 0x4ffaebbf, 0}, .extended = {0, 0x02946687, 0, 0}, .os_state = 0x1b};
  const std::string_view names = "sse4_2 aes movbe rdseed xsave avx avx2 fma f16c bmi1 bmi2 adx";
  EXPECT_EQ(usable(leaves, names), "sse4_2 aes movbe rdseed xsave");
}

TEST(Cpu, CoreI5750StopsAtSse42) {
  EXPECT_EQ(usable_isa({.basic = {0x106e5, 0, 0x0098e3fd, 0}}),
            (IsaSet{"cx16", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"}));
}

TEST(Cpu, NeedsTheSystemToSaveTheRegisters) {
  const auto with_state = [](std::uint64_t state) {
    const CpuidLeaves::Leaf all{~0U, ~0U, ~0U, ~0U};
    return usable({all, all, all, all, state}, "bmi2 avx fma avx2 avx512f amx_tile");
  };
  EXPECT_EQ(with_state(0x3), "bmi2");
  EXPECT_EQ(with_state(0x7), "bmi2 avx fma avx2");
  EXPECT_EQ(with_state(0xe7), "bmi2 avx fma avx2 avx512f");
  EXPECT_EQ(with_state(0x600e7), "bmi2 avx fma avx2 avx512f amx_tile");
}

struct Warnings : Reporter {
  void warn(std::string_view message) override { text.append(message).append("\n"); }
  std::string text;
};

struct Changes : testing::Test {
  /// Each file's text, and each folder.
  using Tree = std::map<std::string, std::string>;

  Changes() {
    put(root / "lib/both.py", "old");
    put(root / "lib/gone/a.py", "gone");
    before = tree();
  }
  Tree tree() const {
    Tree found;
    for (const auto& entry : fs::recursive_directory_iterator(root.string())) {
      found[entry.path().lexically_relative(root.string()).string()] =
          entry.is_directory() ? "/" : read_text(entry.path().string());
    }
    return found;
  }
  /// Applies an upgrade, and then calls `finish` while the transaction is open.
  void upgrade(const std::function<void(Transaction&)>& finish) {
    const EnvironmentLock lock(root, warnings);
    Transaction transaction(lock, warnings);
    put(transaction.stage(root / "lib/both.py"), "newer");
    put(transaction.stage(root / "lib/new/deep/b.py"), "added");
    transaction.remove(root / "lib/both.py");
    transaction.remove(root / "lib/gone/a.py");
    transaction.apply({});
    finish(transaction);
  }
  /// Leaves the files as a kill just before the commit would.
  void upgrade_and_die() {
    const Path copy = folder.path() / "copy";
    upgrade([&](Transaction&) {
      fs::copy(root.string(), copy.string(),
               fs::copy_options::recursive | fs::copy_options::create_hard_links);
    });
    discard(root);
    move_path(copy, root);
  }
  void recover() { const EnvironmentLock lock(root, warnings); }

  TempDir folder;
  Path root = folder.path() / "env";
  Warnings warnings;
  Tree before;
};

TEST_F(Changes, CommitLeavesOnlyTheNewFiles) {
  upgrade([](Transaction& transaction) { transaction.commit(); });
  EXPECT_EQ(tree(), (Tree{{"lib", "/"},
                          {"lib/both.py", "newer"},
                          {"lib/new", "/"},
                          {"lib/new/deep", "/"},
                          {"lib/new/deep/b.py", "added"}}));
}

TEST_F(Changes, TurnAFileIntoAFolderAndBack) {
  const EnvironmentLock lock(root, warnings);
  {
    Transaction transaction(lock, warnings);
    put(transaction.stage(root / "lib/both.py/inner.py"), "inner");
    put(transaction.stage(root / "lib/gone"), "a file now");
    transaction.remove(root / "lib/both.py");
    transaction.remove(root / "lib/gone/a.py");
    transaction.apply({});
    EXPECT_EQ(read_text(root / "lib/both.py/inner.py"), "inner");
    EXPECT_EQ(read_text(root / "lib/gone"), "a file now");
  }
  EXPECT_EQ(read_text(root / "lib/both.py"), "old");
  EXPECT_EQ(read_text(root / "lib/gone/a.py"), "gone");
}

TEST(ProbeCache, HoldUntilWhatTheyRestOnChanges) {
  const TempDir folder;
  const ProbeCache probe_cache(folder.path() / "memos");
  const Path basis = folder.path() / "basis";
  const auto age = [&](int hours) {
    fs::last_write_time(basis.string(),
                        fs::file_time_type::clock::now() - std::chrono::hours(hours));
  };
  put(basis, "one");
  probe_cache.keep("question", 1, {basis});
  EXPECT_FALSE(probe_cache.recall("question")) << "it has only just changed";

  age(2);
  probe_cache.keep("question", 1, {basis, folder.path() / "absent"});
  EXPECT_EQ(probe_cache.recall("question"), std::optional(Json(1)));
  EXPECT_FALSE(probe_cache.recall("another"));
  put(folder.path() / "absent", "");
  EXPECT_FALSE(probe_cache.recall("question"));

  probe_cache.keep("question", 2, {basis});
  age(1);
  EXPECT_FALSE(probe_cache.recall("question"));
}

TEST_F(Changes, RollBackWithTheBytecodeWrittenSince) {
  upgrade([&](Transaction&) { put(root / "lib/new/deep/__pycache__/b.cpython-311.pyc", "x"); });
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(warnings.text, "");
}

TEST_F(Changes, AreUndoneFromTheJournalAfterAKill) {
  upgrade_and_die();
  ASSERT_EQ(read_text(root / "lib/both.py"), "newer");
  EXPECT_EQ(unfinished_in(root), Unfinished::change);
  recover();
  EXPECT_EQ(tree(), before);
  EXPECT_TRUE(mentions(warnings.text, "did not finish"));
}

TEST_F(Changes, StayWholeIfAFileChangedAfterTheKill) {
  upgrade_and_die();
  put(root / "lib/both.py", "the user's own");
  recover();
  EXPECT_EQ(tree(), (Tree{{"lib", "/"},
                          {"lib/both.py", "the user's own"},
                          {"lib/new", "/"},
                          {"lib/new/deep", "/"},
                          {"lib/new/deep/b.py", "added"}}));
  EXPECT_TRUE(mentions(warnings.text, "lib/both.py"));
}

TEST_F(Changes, KeepWhatIsInTheWayAndWasNotNamed) {
  put(root / "lib/new", "mine");
  Strings kept;
  upgrade([&](Transaction& transaction) { kept = transaction.commit(); });
  ASSERT_EQ(kept.size(), 1U);
  EXPECT_EQ(read_text(kept[0]), "mine");
  EXPECT_TRUE(mentions(warnings.text, kept[0]));
}

TEST_F(Changes, RefuseAJournalThatPointsOutside) {
  put(root / work_folder / "journal.json", R"({"format": 1, "removed": ["../other"]})");
  EXPECT_TRUE(throws(ErrorKind::failure, "outside the environment", [&] { recover(); }));
}

TEST_F(Changes, TakeANewEnvironmentAwayAgain) {
  const Path fresh = folder.path() / "new/env";
  {
    const EnvironmentLock lock(fresh, warnings);
    Transaction transaction(lock, warnings);
    transaction.create_environment([&] { put(fresh / "pyvenv.cfg", ""); });
    put(transaction.stage(fresh / "lib/a.py"), "");
    transaction.apply({});
  }
  EXPECT_FALSE(is_folder(fresh.parent_path()));
}

TEST(Shebang, StartsAnInterpreterAtAnyPath) {
  const TempDir folder;
  const Path script = folder.path() / "script";
  for (const std::string& name : Strings{"plain", "a b", "it's \\ $x", std::string(200, 'x')}) {
    const Path interpreter = folder.path() / name / "python";
    put(interpreter, "#!/bin/sh\nprintf '%s|' \"$0\" \"$@\"\n", FileMode::executable);
    put(script, shebang_for(interpreter.string()), FileMode::executable);
    EXPECT_EQ(run_process({{script.string(), "x y"}}).output,
              fmt::format("{}|{}|x y|", interpreter.string(), script.string()));
  }
}

TEST(Modules, AreTheOutermostThatUsersImport) {
  EXPECT_EQ(modules_of({"my_lib/__init__.py", "my_lib/a.py", "other.py"}, "my-lib"),
            Strings{"my_lib"});
  EXPECT_EQ(modules_of({"google/protobuf/__init__.py", "google/protobuf/any.py",
                        "google/_upb/_message.abi3.so"},
                       "protobuf"),
            Strings{"google.protobuf"});
  EXPECT_EQ(modules_of({"yaml/__init__.py", "_yaml/__init__.py", "tests/__init__.py"}, "pyyaml"),
            Strings{"yaml"});
  EXPECT_EQ(modules_of({"_backend.cpython-311-x86_64-linux-gnu.so"}, "x"), Strings{"_backend"});
  EXPECT_EQ(modules_of({"x.libs/libz.so", "lib/libcudart.so", "x-1.dist-info/RECORD"}, "x"),
            Strings{});
}

}  // namespace
}  // namespace tfget
