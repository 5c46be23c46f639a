#include "client/env/scripts.hpp"

#include <algorithm>

#include "schema/base/files.hpp"

namespace tfget::inline env {

Path interpreter_in(const Path& environment) {
  const Path plain = environment / "bin/python";
  return !stamp_of(plain) && stamp_of(environment / "bin/python3") ? environment / "bin/python3"
                                                                   : plain;
}

std::string shebang_for(const std::string& interpreter) {
  constexpr std::size_t kernel_limit = 124;
  if (interpreter.size() <= kernel_limit && std::ranges::none_of(interpreter, is_space)) {
    return "#!" + interpreter + "\n";
  }
  // The kernel cannot take such a path, so sh starts Python. To sh the second line is an exec; to
  // Python the last two are a string. A backslash or a quote must read as harmless to both.
  const std::string word = replace_all(replace_all(interpreter, "'", "'\"'\"'"), "\\", R"('"\\"')");
  return fmt::format("#!/bin/sh\n'''exec' '{}' \"$0\" \"$@\"\n' '''\n", word);
}

std::string program_for(const std::string& source, const std::string& interpreter,
                        bool /*windowed*/) {
  return shebang_for(interpreter) + source;
}

// Python 2 finds its prefix by looking for the standard library near its
// executable. A copy of that, beside links to the library, is an environment.
void create_for_python2(const Path& folder, const Python& base) {
  const Path library = base.paths.at("stdlib");
  const Path own_library = folder / "lib" / library.filename();
  make_directories(own_library / "site-packages");
  for (const auto& entry : list_folder(library)) {
    if (entry.filename() != "site-packages" && entry.filename() != "dist-packages") {
      make_link(entry, own_library / entry.filename());
    }
  }
  for (const auto& entry : list_folder(library.parent_path())) {
    if (entry.filename().string().starts_with("libpython2")) {
      make_link(entry, folder / "lib" / entry.filename());
    }
  }
  make_directories(folder / "include");
  make_link(base.paths.at("include"), folder / "include" / base.paths.at("include").filename());
  make_directories(folder / "bin");
  copy_contents(base.interpreter.path, folder / "bin/python", FileMode::executable);
  for (const char* alias : {"python2", "python2.7"}) {
    make_link("python", folder / "bin" / alias);
  }
  write_file(folder / "bin/activate",
             fmt::format("_before_activate=$PATH\ndeactivate() {{ PATH=$_before_activate; unset "
                         "VIRTUAL_ENV; unset -f deactivate; }}\n"
                         "export VIRTUAL_ENV={}\nexport PATH=\"$VIRTUAL_ENV/bin:$PATH\"\n",
                         shell_quote(folder.string())));
  write_file(folder / "pyvenv.cfg",
             fmt::format("home = {}\ninclude-system-site-packages = false\nversion = {}\n",
                         Path(base.interpreter.path).parent_path().string(),
                         base.interpreter.version.str()));
}

}  // namespace tfget::inline env
