#include "client/smoke/editable.hpp"

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline smoke {

Strings modules_of_editable(const Installed& package) {
  Strings names;
  if (const Path listed = package.info / "top_level.txt"; is_file(listed)) {
    names = words(read_text(listed));
  }
  // Backends other than setuptools add a directory to the path, and may leave scripts in it.
  for (const Path path : names.empty() ? package.files() : Strings()) {
    for (const Path directory : path.extension() == ".pth" ? lines(read_text(path)) : Strings()) {
      for (const Path& entry :
           directory.is_absolute() ? list_readable(directory) : std::vector<Path>()) {
        if (is_file(entry / "__init__.py")) {
          names.push_back(entry.stem());
        }
      }
    }
  }
  return modules_of(mapped(names, [](const std::string& name) { return name + ".py"; }),
                    package.metadata.name);
}

}  // namespace tfget::inline smoke
