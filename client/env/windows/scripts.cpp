#include "client/env/scripts.hpp"

#include "schema/archive/inflate.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget::inline env {
namespace {

/// launcher.c, which the build puts among tfget's resources.
std::string launcher_program() {
  HRSRC resource = ::FindResourceW(nullptr, L"LAUNCHER", L"PROGRAM");
  if (resource == nullptr) {
    fail(ErrorKind::failure, "this tfget was built without its launcher for scripts");
  }
  return {static_cast<const char*>(::LockResource(::LoadResource(nullptr, resource))),
          ::SizeofResource(nullptr, resource)};
}

/// Python runs the __main__.py of a zip, whatever comes before it in the file.
std::string zip_with_main(const std::string& source) {
  const std::string name = "__main__.py";
  constexpr std::size_t version = 20;
  constexpr std::size_t first_day = 0x21;
  const std::string facts =
      to_little_endian(2, {version, 0, 0, 0, first_day}) +
      to_little_endian(4, {update_crc32(0, source), source.size(), source.size()}) +
      to_little_endian(2, {name.size(), 0});
  const std::string entry = "PK\3\4" + facts + name + source;
  const std::string directory = "PK\1\2" + to_little_endian(2, {version}) + facts +
                                to_little_endian(2, {0, 0, 0}) + to_little_endian(4, {0, 0}) + name;
  return entry + directory + "PK\5\6" + to_little_endian(2, {0, 0, 1, 1}) +
         to_little_endian(4, {directory.size(), entry.size()}) + to_little_endian(2, {0});
}

}  // namespace

// A conda environment has it at the top.
Path interpreter_in(const Path& environment) {
  return stamp_of(environment / "python.exe") ? environment / "python.exe"
                                              : environment / "Scripts/python.exe";
}

std::string shebang_for(const std::string& interpreter) {
  return "#!\"" + Path(interpreter).native() + "\"\n";
}

std::string program_for(const std::string& source, const std::string& interpreter, bool windowed) {
  std::string program = launcher_program();
  const Path without_console = Path(interpreter).parent_path() / "pythonw.exe";
  if (windowed) {
    constexpr std::size_t header_pointer = 60;
    constexpr std::size_t subsystem = 92;
    program.at(le32(program, header_pointer) + subsystem) = IMAGE_SUBSYSTEM_WINDOWS_GUI;
  }
  return program + "\n" + shebang_for(windowed ? without_console.string() : interpreter) +
         zip_with_main(source);
}

void create_for_python2(const Path& folder, const Python& base) {
  throw Error(ErrorKind::usage,
              fmt::format("on Windows, tfget cannot make an environment for Python 2, as {} is",
                          base.interpreter.path),
              fmt::format("make {} with virtualenv first", folder.string()));
}

}  // namespace tfget::inline env
