#include "client/smoke/bytecode_work.hpp"

#include "client/env/copier.hpp"
#include "embedded/tfget_bytecode_py.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline smoke {

BytecodeWork::BytecodeWork(const Path& site, const Strings& sources) {
  create_file(folder() / "sources", site.string() + "\n" + join(sources, "\n"));
  create_file(folder() / "compiled", "");
}

bool BytecodeWork::suits(const Python& python) {
  return python.interpreter.abi.starts_with("cp") &&
         python.interpreter.version >= NumericVersion(3, 7);
}

void BytecodeWork::compile_all(const Python& python) const {
  parallel_for(worker_count(), [&](std::size_t share) {
    Command command =
        python.command({"-I", "-S", "-c", std::string(embedded::tfget_bytecode_py),
                        folder().string(), std::to_string(share), std::to_string(worker_count())});
    command.time_limit_seconds = 3600;
    if (const ProcessResult result = run_process(command); !result.succeeded()) {
      throw Error(ErrorKind::failure, "cannot compile bytecode: Python " + result.ending(), "",
                  result.last_lines(3));
    }
  });
}

std::set<std::string> BytecodeWork::compiled() const {
  return to_set(words(read_file(folder() / "compiled", limits::manifest), "\r\n"));
}

}  // namespace tfget::inline smoke
