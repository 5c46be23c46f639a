// What a project or its user writes: requirements, settings and locks.

#include "client/config/pyproject.hpp"
#include "client/config/requirements_file.hpp"
#include "client/config/requirements_syntax.hpp"
#include "client/config/toml.hpp"
#include "client/config/uv_settings.hpp"
#include "client/lock/lock.hpp"
#include "client/lock/uv_lock.hpp"
#include "registry/choose/flavour.hpp"
#include "registry/net/netrc.hpp"
#include "registry/net/pip_settings.hpp"
#include "schema/base/files.hpp"
#include "schema/model/requirement.hpp"
#include "schema/model/tag.hpp"
#include "tests/fuzz/parsers.hpp"

namespace tfget {
namespace {

const MarkerEnvironment& linux_markers() {
  static const MarkerEnvironment markers{
      {"implementation_name", "cpython"}, {"os_name", "posix"},
      {"platform_machine", "x86_64"},     {"platform_python_implementation", "CPython"},
      {"platform_system", "Linux"},       {"python_full_version", "3.11.2"},
      {"python_version", "3.11"},         {"sys_platform", "linux"}};
  return markers;
}

bool may_leave_folder(const std::string& path) {
  return path.starts_with('/') || contains(path, "..");
}

void fuzz_version(std::string_view input) {
  const auto [first, second] = cut(input, "\n");
  const Version version = Version::parse(first);
  require_stable(version);
  require(Version::parse(version.str()) == version);
  if (const auto other = Version::try_parse(second)) {
    require((version < *other) == (*other > version));
  }
  if (const auto published = Specifiers::try_parse_published(second)) {
    published->contains(version);
  }
  if (const auto specifiers = Specifiers::try_parse(second)) {
    require_stable(*specifiers);
  }
}

void fuzz_requirement(std::string_view input) {
  Requirement::try_parse_published(input);
  const Requirement requirement = Requirement::parse(input);
  require_stable(requirement);
  if (requirement.marker) {
    require_stable(*requirement.marker);
    requirement.marker->extras();
  }
  requirement.applies(linux_markers(), {"gpu"});
}

void fuzz_wheel_name(std::string_view input) {
  if (const auto wheel = WheelName::try_parse(input)) {
    const auto again = WheelName::try_parse(wheel->str());
    require(again && again->str() == wheel->str());
    python_distance(wheel->tag, {NumericVersion::parse("3.11"), "cp311"});
    for (const std::string& platform : wheel->tag.platforms) {
      Platform::parse(platform);
    }
  }
}

Build plain_build() {
  return {"torch", Version::parse("2.9"), Tag::parse("cp312-cp312-linux_x86_64")};
}

void fuzz_flavour(std::string_view input) {
  if (const auto flavour = Flavour::try_parse(input)) {
    const Build build = with_needs_of_flavour(plain_build(), *flavour);
    const FlavourNeed need{*flavour};
    need.str();
    need.key();
    need.is_met_by(build);
  }
  if (const auto version = Version::try_parse(fmt::format("2.9+{}", input))) {
    Flavour::of(*version);
  }
}

/// A file from the network may include no local one, so all that it names comes from `serve`, which
/// answers from memory.
void read_as_served(const char* location, std::string_view input) {
  bool is_first = true;
  const auto serve = [&](const Url& url) {
    require(!url.is_file());
    return std::string(std::exchange(is_first, false) ? input : "");
  };
  RequirementsFile file;
  file.read(location, serve);
  file.needs_hashes();
}

void fuzz_requirements_file(std::string_view input) {
  with_variables(input);
  read_as_served("https://files.invalid/app/requirements.txt", input);
}

void fuzz_conda_file(std::string_view input) {
  read_as_served("https://files.invalid/app/environment.yml", input);
}

void fuzz_toml(std::string_view input) {
  const Json document = parse_toml(input, "input");
  for (const std::string_view comment : toml_comments(input)) {
    require(comment.starts_with('#'));
  }
  document.dump();
}

void fuzz_pyproject(std::string_view input) {
  const Path file = scratch_file("project/pyproject.toml", input);
  const Json document = parse_toml(read_text(file), "input");
  // Members are searched for on the disk.
  if (std::ranges::any_of(document.view()["tool"]["uv"]["workspace"]["members"].strings(),
                          may_leave_folder)) {
    return;
  }
  const Pyproject project = Pyproject::read(file);
  project.build_requires();
  project.build_backend();
  project.backend_path();
  project.name();
  project.version();
  project.requires_python();
  project.requires_dist();
  project.default_groups();
  project.uv_list("override-dependencies");
  project.neighbours();
  for (const auto& group : document.view()["dependency-groups"].members()) {
    project.group(group.first);
  }
  for (const auto& source : document.view()["tool"]["uv"]["sources"].members()) {
    project.location_of(source.first, linux_markers());
  }
}

void fuzz_uv_settings(std::string_view input) {
  uv_index_options(scratch_file("settings/pyproject.toml", input).parent_path(), linux_markers());
}

void fuzz_pip_settings(std::string_view input) {
  PipSettings pip;
  pip.read(input, "pip.conf");
  // These two name files to read.
  if (pip.value("constraint").empty() && pip.value("build-constraint").empty()) {
    RequirementsFile().obey(pip, {});
  }
}

void require_plain_names(const Lock& lock) {
  for (const LockedPackage& package : lock.packages) {
    for (const LockedFile& file : package.files) {
      require(!file.filename.starts_with('.') && !contains_any(file.filename, {"/", "\\"}));
    }
  }
}

void fuzz_pylock(std::string_view input) {
  require_plain_names(Lock::parse(input, "scratch/pylock.toml"));
}

void fuzz_uv_lock(std::string_view input) {
  const Path file = scratch_file("locked/uv.lock", input);
  const Json document = parse_toml(read_lock_text(file), "input");
  // The pyproject.toml of each directory is read.
  for (const JsonView& package : document.view()["package"].items()) {
    for (const char* kind : {"editable", "virtual", "directory"}) {
      if (may_leave_folder(package["source"][kind].str_or())) {
        return;
      }
    }
  }
  require_plain_names(read_uv_lock(file, linux_markers(), {}));
}

}  // namespace

FuzzedParsers project_parsers() {
  // These look whether a path is there, and the system refuses one that is too long.
  const std::vector with_paths{ErrorKind::usage, ErrorKind::failure};
  return {{"version", fuzz_version},
          {"requirement", fuzz_requirement},
          {"wheel-name", fuzz_wheel_name, {}},
          {"flavour", fuzz_flavour, {}},
          {"requirements-file", fuzz_requirements_file, with_paths},
          {"conda-file", fuzz_conda_file, with_paths},
          {"toml", fuzz_toml},
          {"pyproject", fuzz_pyproject, with_paths},
          {"uv-settings", fuzz_uv_settings},
          {"pip-settings", fuzz_pip_settings},
          {"netrc", [](std::string_view input) { parse_netrc(input); }},
          {"pylock", fuzz_pylock, with_paths},
          {"uv-lock", fuzz_uv_lock, with_paths}};
}

}  // namespace tfget
