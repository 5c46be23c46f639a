#include "client/imports/interpreter.hpp"

#include <algorithm>

#include "client/env/scripts.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"

namespace tfget::inline imports {
namespace {

bool is_same_program(const Path& path, const FileStamp& stamp, const Path& other) {
  std::error_code unreadable;
  const auto found = stamp_of(other, Links::followed, unreadable);
  return found && found->regular && found->size == stamp.size &&
         ((found->inode == stamp.inode && found->device == stamp.device) ||
          digest_of(File::open(other)) == digest_of(File::open(path)));
}

}  // namespace

std::string venv_setting(const Path& root, std::string_view key) {
  const Path file = root / "pyvenv.cfg";
  for (const std::string& line : lines(is_file(file) ? read_file(file, limits::text_file) : "")) {
    if (const auto [name, value] = cut(line, "="); lower(trim(name)) == key) {
      return std::string(trim(value));
    }
  }
  return {};
}

std::optional<Damage> foreign_interpreter(const Path& root) {
  const Path interpreter = interpreter_in(root);
  const auto stamp = stamp_of(interpreter, Links::followed);
  const Path home = venv_setting(root, "home");
  // On Windows it is a launcher, of which the base Python keeps no lasting copy.
  if (on_windows || !stamp || !is_file(root / "pyvenv.cfg")) {
    return std::nullopt;
  }
  // Early releases of virtualenv 20 name the prefix.
  for (const Path& folder : {home, home / "bin"}) {
    if (home.is_absolute() && real_path(folder) != real_path(interpreter.parent_path()) &&
        std::ranges::any_of(list_readable(folder), [&](const Path& other) {
          return is_same_program(interpreter, *stamp, other);
        })) {
      return std::nullopt;
    }
  }
  return Damage{interpreter,
                fmt::format("is not the Python in {}, which pyvenv.cfg names as its home",
                            quoted_input(home.string())),
                Damage::Kind::added};
}

}  // namespace tfget::inline imports
