#include "client/config/pyproject.hpp"

#include "client/config/toml.hpp"
#include "registry/net/url.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline config {
namespace {

std::string for_extra(const JsonView& text, const std::string& extra) {
  const auto requirement = text.as<Requirement>();
  return fmt::format("{} ; {}extra == '{}'", requirement.str(),
                     requirement.marker ? "(" + requirement.marker->str() + ") and " : "",
                     normal_name(extra));
}

/// A `*` may stand for the end of any part of `pattern`.
std::vector<Path> directories_matching(const Path& root, const std::string& pattern) {
  std::vector<Path> found{root};
  for (const std::string& part : words(pattern, "/")) {
    std::vector<Path> inner;
    for (const Path& directory : found) {
      extend(inner, !contains(part, "*")
                        ? std::vector{directory / part}
                        : filtered(list_readable(directory), [&](const Path& entry) {
                            return entry.filename().string().starts_with(cut(part, "*").first);
                          }));
    }
    found = std::move(inner);
  }
  return found;
}

}  // namespace

bool UvSource::applies(const MarkerEnvironment& markers) const {
  return entry["marker"].is_null() || entry["marker"].as<Marker>().holds(markers);
}

std::vector<UvSource> uv_sources_in(const JsonView& table) {
  std::vector<UvSource> found;
  for (const auto& [key, value] : table["sources"].members()) {
    for (const JsonView& entry : value.is_array() ? value.items() : std::vector{value}) {
      found.push_back({normal_name(key), entry});
    }
  }
  return found;
}

Pyproject Pyproject::read(const Path& file) {
  Pyproject project;
  project.m_file = normal_path(file);
  project.m_document = is_file(file) ? parse_toml(read_text(file), file.string()) : Json::object();
  return project;
}

Strings Pyproject::build_requires() const {
  const JsonView system = m_document.view()["build-system"];
  Strings needs = system["requires"].strings();
  if (system["build-backend"].is_null()) {
    extend(needs, Strings{"setuptools>=40.8.0", "wheel"});
  }
  return needs;
}

std::string Pyproject::build_backend() const {
  return m_document.view()["build-system"]["build-backend"].str_or(
      "setuptools.build_meta:__legacy__");
}

Strings Pyproject::backend_path() const {
  return m_document.view()["build-system"]["backend-path"].strings();
}

std::string Pyproject::name() const {
  const std::string written = m_document.view()["project"]["name"].str_or();
  return written.empty() ? "" : parse_project_name(written);
}

std::optional<Version> Pyproject::version() const {
  return m_document.view()["project"]["version"].as_optional<Version>();
}

std::string Pyproject::requires_python() const {
  return m_document.view()["project"]["requires-python"].str_or();
}

std::optional<Strings> Pyproject::requires_dist() const {
  const JsonView project = m_document.view()["project"];
  const Strings dynamic = project["dynamic"].strings();
  // Poetry before 2.0 reads only its own table, whatever this one says.
  const bool is_poetrys = project["dependencies"].is_null() &&
                          !m_document.view()["tool"]["poetry"]["dependencies"].is_null();
  if (project.is_null() || is_poetrys || includes(dynamic, "dependencies") ||
      includes(dynamic, "optional-dependencies")) {
    return std::nullopt;
  }
  Strings needs = project["dependencies"].strings();
  for (const auto& [extra, list] : project["optional-dependencies"].members()) {
    for (const JsonView& text : list.items()) {
      needs.push_back(for_extra(text, extra));
    }
  }
  return needs;
}

void Pyproject::add_group(const std::string& name, Strings& including, Strings& into) const {
  if (includes(including, name) || including.size() > limits::json_depth) {
    fail(ErrorKind::usage, "{}: the dependency group {} includes itself", m_file.string(), name);
  }
  Strings offered;
  for (const auto& [key, list] : m_document.view()["dependency-groups"].members()) {
    if (offered.emplace_back(normal_name(key)) != name) {
      continue;
    }
    including.push_back(name);
    for (const JsonView& item : list.items()) {
      item.is_string() ? add_once(into, item.str())
                       : add_group(normal_name(item["include-group"].str()), including, into);
    }
    including.pop_back();
    return;
  }
  throw Error(ErrorKind::usage,
              fmt::format("{} has no dependency group {}", m_file.string(), quoted_input(name)),
              offered.empty() ? "it has none" : "it has " + join_briefly(offered));
}

Strings Pyproject::group(const std::string& name) const {
  Strings including;
  Strings needs;
  add_group(normal_name(name), including, needs);
  return needs;
}

std::vector<Path> Pyproject::members() const {
  const Path root = m_file.parent_path();
  std::vector<Path> found;
  for (const std::string& pattern : uv_table()["workspace"]["members"].strings()) {
    extend(found, mapped(directories_matching(root, pattern),
                         [](const Path& member) { return normal_path(member); }));
  }
  found.push_back(root);
  return found;
}

Pyproject Pyproject::workspace() const {
  for (Path root = m_file.parent_path(), inner; root != inner;
       inner = std::exchange(root, root.parent_path())) {
    // One that is about something else is no concern here, even if it is not valid.
    const Path file = root / "pyproject.toml";
    if (is_file(file) && contains(read_text(file), "workspace")) {
      if (Pyproject top = read(file);
          !top.uv_table()["workspace"].is_null() && includes(top.members(), m_file.parent_path())) {
        return top;
      }
    }
  }
  return *this;
}

std::optional<Path> Pyproject::workspace_member(const std::string& project) const {
  for (const Path& member : workspace().members()) {
    if (in(member).name() == project) {
      return member;
    }
  }
  return std::nullopt;
}

std::vector<Path> Pyproject::neighbours() const {
  std::vector<Path> found;
  for (const Pyproject& holder : {*this, workspace()}) {
    for (const auto& [project, source] : uv_sources_in(holder.uv_table())) {
      const auto path = source["path"].optional_str();
      const auto place = path ? std::optional(normal_path(holder.m_file.parent_path() / *path))
                         : source["workspace"].boolean() ? workspace_member(project)
                                                         : std::nullopt;
      if (place && is_folder(*place)) {
        add_once(found, *place);
      }
    }
  }
  return found;
}

Strings Pyproject::uv_list(const std::string& key) const {
  return workspace().uv_table()[key].strings();
}

std::optional<Strings> Pyproject::default_groups() const {
  const JsonView groups = uv_table()["default-groups"];
  if (groups.is_string()) {
    return keys_in(m_document.view()["dependency-groups"].members());
  }
  return groups.is_null() ? std::nullopt : std::optional(groups.strings());
}

std::optional<Pyproject::Location> Pyproject::location_of(const std::string& project,
                                                          const MarkerEnvironment& markers) const {
  const bool has_own = includes(keys_in(uv_table()["sources"].members()), project, normal_name);
  return has_own ? own_location_of(project, markers)
                 : workspace().own_location_of(project, markers);
}

std::optional<Pyproject::Location> Pyproject::own_location_of(
    const std::string& project, const MarkerEnvironment& markers) const {
  for (const UvSource& each : uv_sources_in(uv_table())) {
    if (each.project != project || !each.applies(markers)) {
      continue;
    }
    const JsonView& source = each.entry;
    const std::string inside = source["subdirectory"].str_or();
    const std::string fragment = inside.empty() ? "" : "#subdirectory=" + inside;
    if (const auto url = source["git"].optional_str()) {
      const std::string at = source["rev"].str_or(source["tag"].str_or(source["branch"].str_or()));
      return Location{fmt::format("{}{}{}{}", url->starts_with("git+") ? "" : "git+", *url,
                                  at.empty() ? "" : "@" + at, fragment)};
    }
    if (const auto url = source["url"].optional_str()) {
      return Location{*url + fragment};
    }
    if (const auto path = source["path"].optional_str()) {
      return Location{Url::from_path(m_file.parent_path() / *path).str(),
                      source["editable"].boolean()};
    }
    if (source["workspace"].boolean()) {
      const auto member = workspace_member(project);
      if (!member) {
        source.reject("names a project that is not a member of the workspace");
      }
      return Location{Url::from_path(*member).str(), true};
    }
  }
  return std::nullopt;
}

}  // namespace tfget::inline config
