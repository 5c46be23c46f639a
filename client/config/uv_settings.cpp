#include "client/config/uv_settings.hpp"

#include <algorithm>

#include "client/config/pyproject.hpp"
#include "client/config/toml.hpp"
#include "registry/net/pip_settings.hpp"
#include "registry/net/url.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline config {
namespace {

/// With the login of UV_INDEX_NAME_USERNAME and _PASSWORD.
std::string with_uv_login(const IndexLocation& index) {
  std::string prefix = "UV_INDEX_" + upper(index.name) + "_";
  std::ranges::replace_if(prefix, std::not_fn(is_alnum), '_');
  const std::string login =
      environment_value(prefix + "USERNAME") + ":" + environment_value(prefix + "PASSWORD");
  if (index.name.empty() || login == ":" || !Url::has_scheme(index.text)) {
    return index.text;
  }
  Url url = Url::parse(index.text);
  url.credentials = login;
  return url.str_with_credentials();
}

/// Settings are read from the strongest down, so the first default and the first of a name count.
void add_uv_index(IndexLocation index, bool is_default, IndexOptions& options) {
  const bool is_taken =
      !index.name.empty() && (includes(options.extra, index.name, &IndexLocation::name) ||
                              (options.main && options.main->name == index.name));
  if (is_taken || index.text.empty() || (is_default && options.main)) {
    return;
  }
  index.text = with_uv_login(index);
  if (is_default) {
    options.main = std::move(index);
  } else {
    options.extra.push_back(std::move(index));
  }
}

void read_uv_variables(IndexOptions& options) {
  for (const std::string variable :
       {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"}) {
    const bool is_default = variable == "UV_DEFAULT_INDEX" || variable == "UV_INDEX_URL";
    for (const std::string& text :
         words(environment_value(variable), is_default ? "" : " \t\r\n")) {
      const auto [name, url] = cut(text, "=");
      const bool is_named = !url.empty() && is_project_name(name);
      add_uv_index(is_named ? IndexLocation{std::string(url), variable, std::string(name)}
                            : IndexLocation{text, variable},
                   is_default, options);
    }
  }
  for (const std::string& text : words(environment_value("UV_FIND_LINKS"), ",")) {
    options.find_links.push_back({text, "UV_FIND_LINKS"});
  }
}

void read_uv_table(const JsonView& table, const Path& file, IndexOptions& options) {
  const auto location = [&](std::string_view key, const std::string& text) {
    const bool is_path = !text.empty() && !Url::has_scheme(text);
    return IndexLocation{is_path ? (file.parent_path() / text).string() : text,
                         fmt::format("{} in {}", key, file.string())};
  };
  for (const JsonView& entry : table["index"].items()) {
    IndexLocation index = location("index", entry["url"].str());
    index.name = entry["name"].str_or();
    index.is_flat = entry["format"].str_or() == "flat";
    index.is_explicit = entry["explicit"].boolean();
    add_uv_index(std::move(index), entry["default"].boolean(), options);
  }
  for (const JsonView& part : {table["pip"], table}) {
    add_uv_index(location("index-url", part["index-url"].str_or()), true, options);
    for (const std::string& text : part["extra-index-url"].strings()) {
      add_uv_index(location("extra-index-url", text), false, options);
    }
    for (const std::string& text : part["find-links"].strings()) {
      options.find_links.push_back(location("find-links", text));
    }
    if (part["no-index"].boolean()) {
      options.no_index = "no-index in " + file.string();
    }
  }
}

void read_uv_file(const Path& file, IndexOptions& options) {
  const Json document = parse_toml(read_text(file), file.string());
  read_uv_table(document.view(), file, options);
}

void read_uv_sources(const JsonView& table, const MarkerEnvironment& markers,
                     IndexOptions& options) {
  for (const UvSource& source : uv_sources_in(table)) {
    if (const JsonView index = source.entry["index"];
        !index.is_null() && (markers.empty() || source.applies(markers))) {
      options.index_for[source.project].push_back(index.str());
    }
  }
}

/// False if `directory` has no settings of uv's.
bool read_uv_project(const Path& directory, const MarkerEnvironment& markers,
                     IndexOptions& options) {
  const bool has_own_file = is_file(directory / "uv.toml");
  if (has_own_file) {
    read_uv_file(directory / "uv.toml", options);
  }
  const Path project = directory / "pyproject.toml";
  // One that says nothing to uv is no concern here, even if it is not valid.
  const std::string text = is_file(project) ? read_text(project) : "";
  if (!contains(text, "tool.uv") && !contains(text, "[tool]")) {
    return has_own_file;
  }
  const Json document = parse_toml(text, project.string());
  const JsonView table = document.view()["tool"]["uv"];
  read_uv_sources(table, markers, options);
  if (!has_own_file || !options.index_for.empty()) {
    read_uv_table(table, project, options);
  }
  return has_own_file || !table.is_null();
}

std::vector<Path> uv_system_directories() {
  if (on_windows) {
    return {environment_variable("SYSTEMDRIVE").value_or("C:") + "/ProgramData"};
  }
  auto directories = folders_in_list(environment_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg"));
  directories.emplace_back("/etc");
  return directories;
}

}  // namespace

IndexOptions uv_index_options(const Path& directory, const MarkerEnvironment& markers) {
  IndexOptions options;
  read_uv_variables(options);
  if (const std::string named = environment_value("UV_CONFIG_FILE"); !named.empty()) {
    read_uv_file(normal_path(named), options);
    return options;
  }
  if (PipSetting{.value = environment_value("UV_NO_CONFIG")}.is_on()) {
    return options;
  }
  bool is_found = false;
  for (Path place = normal_path(directory), inner; !place.empty() && place != inner;
       inner = std::exchange(place, place.parent_path())) {
    // The members of a workspace have the indexes of its root.
    if (const Path project = place / "pyproject.toml";
        !is_found || (is_file(project) && contains(read_text(project), "tool.uv.workspace"))) {
      is_found = read_uv_project(place, markers, options);
    }
  }
  if (const Path own = config_folder() / "uv/uv.toml"; is_file(own)) {
    read_uv_file(own, options);
  }
  for (const Path& system : uv_system_directories()) {
    if (is_file(system / "uv/uv.toml")) {
      read_uv_file(system / "uv/uv.toml", options);
      break;
    }
  }
  return options;
}

void add_pins_of(std::vector<Path> projects, const MarkerEnvironment& markers,
                 IndexOptions& options) {
  for (std::size_t next = 0; next < projects.size(); ++next) {
    const Path directory = projects[next];
    for (const Path& neighbour : Pyproject::in(directory).neighbours()) {
      add_once(projects, neighbour);
    }
    IndexOptions own = uv_index_options(directory, markers);
    if (own.main) {
      own.extra.push_back(*own.main);
    }
    for (auto& [project, names] : own.index_for) {
      for (IndexLocation index :
           options.index_for.contains(project) ? std::vector<IndexLocation>() : own.extra) {
        // Two projects may give one name to different indexes.
        if (const auto name = std::ranges::find(names, index.name); name != names.end()) {
          *name = index.name = fmt::format("{} of {}", index.name, directory.string());
          index.is_explicit = true;
          add_once(options.extra, index);
        }
      }
      options.index_for.emplace(project, names);
    }
  }
}

}  // namespace tfget::inline config
