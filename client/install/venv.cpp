#include "client/install/venv.hpp"

#include "schema/base/files.hpp"

namespace tfget {
Strings venv_entries() {
  return {"bin", "include", "lib", "lib64", "Scripts", "pyvenv.cfg", ".gitignore"};
}

Python create_venv(const Path& folder, const Python& base) {
  if (base.interpreter.version[0] == 2) {
    create_for_python2(folder, base);
  } else {
    // From the real executable, so that the new environment does not lean on another one.
    Command command = base.command({"-I", "-m", "venv", "--without-pip", folder.string()});
    if (base.is_virtual) {
      command.arguments.front() = real_path(base.interpreter.path).string();
    }
    if (const ProcessResult result = run_process(command); !result.succeeded()) {
      throw Error(ErrorKind::failure,
                  fmt::format("cannot make an environment in {}: {} {}", folder.string(),
                              base.interpreter.path, result.ending()),
                  "", result.last_lines(5));
    }
  }
  Python python = Python::query(interpreter_in(folder));
  if (real_path(python.prefix) != real_path(folder)) {
    fail(ErrorKind::failure, "{} does not take {} as its environment", base.interpreter.path,
         folder.string());
  }
  return python;
}

}  // namespace tfget
