#include "client/env/modules.hpp"

#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

TEST(Namespace, IsDeclaredInTheUsualWays) {
  for (const char* source :
       {"", "\xef\xbb\xbf# -*- coding: utf-8 -*-\r\n",
        "\"\"\"Words.\n\nimport os\n\"\"\"  # More.\n",
        "__path__ = __import__(\"pkgutil\").extend_path(__path__, __name__)  # type: ignore",
        "from pkgutil import extend_path; __path__ = extend_path(__path__, __name__)",
        "try:\n __import__('pkg_resources').declare_namespace(__name__)\nexcept:\n pass"}) {
    EXPECT_TRUE(declares_only_a_namespace(source)) << source;
  }
}

TEST(Namespace, HidesNoCode) {
  for (const char* source :
       {"import os", "pass; run()", "# note\rrun()", "\"\"\"Words.\"\"\"; run()",
        "\"\"\"a\\\"\"\"\n\"\"\"; run()\n#\"\"\"", "# coding: utf-7\n#+AAo-run()", "'#'; run()",
        "__path__ = ['/elsewhere']"}) {
    EXPECT_FALSE(declares_only_a_namespace(source)) << source;
  }
}

TEST(Script, DoesNothingOnImport) {
  const std::string block = "if __name__ == \"__main__\":\n    from a import main\n\n    main()\n";
  EXPECT_TRUE(is_only_a_script("\"\"\"Starts it.\"\"\"\n__version__ = '1.0'\n" + block));
  for (const std::string& source :
       {std::string(), "import a\n" + block, block + "run()", block + "else:\n    run()",
        "__version__ = ''; run(); ''\n" + block}) {
    EXPECT_FALSE(is_only_a_script(source)) << source;
  }
}

TEST(ModuleFiles, RankAsPythonTriesThem) {
  const auto form = [](const char* name) { return module_file(name).value().form; };
  EXPECT_LT(form("a.pyc"), form("a.py"));
  EXPECT_LT(form("a.py"), form("a.so"));
  EXPECT_LT(form("a.so"), form("a.abi3.so"));
  EXPECT_LT(form("a.abi3.so"), form("a.cpython-311-x86_64-linux-gnu.so"));
  EXPECT_LT(form("a.pyd"), form("a.cp311-win_amd64.pyd"));
  for (const char* name : {"a.pyi", "a.py.orig", "liba.so.1", "a.cpython-311.pyc", ".py"}) {
    EXPECT_FALSE(module_file(name)) << name;
  }
}

TEST(Strays, AreNotAProjectsOwnName) {
  EXPECT_TRUE(is_stray("tests", "demo"));
  EXPECT_TRUE(is_stray("build_backend.py", "demo"));
  EXPECT_FALSE(is_stray("build", "build"));
  EXPECT_FALSE(is_stray("utils", "demo"));
}

}  // namespace
}  // namespace tfget
