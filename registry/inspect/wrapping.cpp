#include "registry/inspect/wrapping.hpp"

#include <algorithm>

#include "registry/inspect/pattern.hpp"

namespace tfget::inline inspect {
namespace {

Strings members_named(const Manifest& members, const Strings& patterns) {
  Strings paths;
  for (const auto& file : members.files) {
    // macOS adds a file of attributes for each real one.
    if (const std::string name = lower(base_name(file.path));
        file.link.empty() && !name.starts_with("._") && matches_any(patterns, name)) {
      paths.push_back(file.path);
    }
  }
  return paths;
}

}  // namespace

std::optional<std::string> carried_member(const Manifest& members) {
  const Strings wheels = members_named(members, {"*.whl"});
  if (wheels.size() == 1) {
    return wheels.front();
  }
  const bool unpacked_wheel = std::ranges::any_of(members.files, [](const ManifestFile& file) {
    return file.path.ends_with(".dist-info/WHEEL");
  });
  if (wheels.empty() && unpacked_wheel) {
    throw Error(ErrorKind::usage, "it holds an unpacked wheel",
                "make a .whl file of it again with `python -m wheel pack DIR`");
  }
  if (!members_named(members, {"*.so", "*.so.*", "*.dll", "*.pyd", "*.exe"}).empty()) {
    return std::nullopt;
  }
  if (!wheels.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("it holds {} wheels, such as {} and {}", wheels.size(),
                            quoted_input(wheels[0]), quoted_input(wheels[1])),
                "unpack it, and name one of them");
  }
  if (!members_named(members, {"pkg-info"}).empty()) {
    throw Error(ErrorKind::usage, "it is a source distribution, not a build",
                "make a wheel of it with `pip wheel`");
  }
  const Strings archives = members_named(members, {"*.tar", "*.tar.*", "*.tgz", "*.zip", "*.7z",
                                                   "*.txz", "*.deb", "*.run", "*.conda"});
  return archives.size() == 1 ? std::optional(archives.front()) : std::nullopt;
}

void join_files(const std::vector<Path>& parts, const Path& whole) {
  File joined = File::create(whole);
  for (const auto& path : parts) {
    const File part = File::open(path);
    part.stream_all([&](std::string_view piece) { joined.write(piece); });
  }
  joined.close();
}

}  // namespace tfget::inline inspect
