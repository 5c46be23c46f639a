#include "registry/inspect/standalone.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/interpreter.hpp"

namespace tfget::inline inspect {
namespace {

std::optional<Version> version_in(const Path& header) {
  for (const std::string& line : lines(read_text(header))) {
    if (const Strings parts = words(line, " \t\"+");
        parts.size() > 2 && parts[0] == "#define" && parts[1] == "PY_VERSION") {
      return Version::try_parse(parts[2]);
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse(const std::string& why) {
  throw Error(ErrorKind::usage, why,
              "take the `install_only` archive of an ordinary CPython for Linux");
}

}  // namespace

std::optional<Build> standalone_python(const Manifest& members, const Path& folder) {
  const auto header = std::ranges::find_if(members.files, [](const ManifestFile& file) {
    return file.link.empty() && file.path.ends_with("/patchlevel.h") &&
           (file.path.starts_with("python/include/") || file.path.starts_with("python/install/"));
  });
  if (header == members.files.end() || !std::ranges::all_of(members.files, [](const auto& file) {
        return file.path.starts_with(standalone_folder);
      })) {
    return std::nullopt;
  }
  const auto version = version_in(folder / header->path);
  if (!version) {
    refuse(fmt::format("its {} gives no version of Python", quoted_input(header->path)));
  }
  const std::string series = fmt::format("python{}.{}", version->part(0), version->part(1));
  const auto holds = [&](const std::string& path) {
    return includes(members.files, std::string(standalone_folder) + path, &ManifestFile::path);
  };
  if (holds("bin/" + series + "t") || holds("bin/" + series + "d")) {
    refuse("it is a free-threaded or debugging Python, which few wheels are built for");
  }
  for (const std::string& path : {"bin/" + series, "lib/" + series + "/os.py"}) {
    if (!holds(path)) {
      refuse(fmt::format("it looks like Python {}, but has no python/{}", version->str(), path));
    }
  }
  return Build{.name = std::string(interpreter_name),
               .version = *version,
               .tag = {{"none"}, {"none"}, {"any"}},
               .kind = ArtifactKind::interpreter,
               .licence = "PSF-2.0",
               .evidence = {{"version", header->path, "PY_VERSION"}}};
}

}  // namespace tfget::inline inspect
