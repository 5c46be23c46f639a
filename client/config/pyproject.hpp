#pragma once

#include "schema/base/json.hpp"
#include "schema/base/path.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline config {

/// One entry of `[tool.uv.sources]`, which may have several for a project.
struct UvSource {
  std::string project;
  JsonView entry;

  bool applies(const MarkerEnvironment& markers) const;
};

/// Those of a `[tool.uv]` table.
std::vector<UvSource> uv_sources_in(const JsonView& table);

/// What a project's pyproject.toml states outright. A project without one has PEP 517's defaults.
class Pyproject {
 public:
  static Pyproject in(const Path& directory) { return read(directory / "pyproject.toml"); }
  static Pyproject read(const Path& file);

  Strings build_requires() const;
  std::string build_backend() const;
  Strings backend_path() const;

  /// Each is empty if only the backend can tell.
  std::string name() const;
  std::optional<Version> version() const;
  std::string requires_python() const;
  /// As core metadata has them, with those of the extras.
  std::optional<Strings> requires_dist() const;

  /// A dependency group (PEP 735), with those that it includes.
  Strings group(const std::string& name) const;

  struct Location {
    /// As it would follow `NAME @`.
    std::string text;
    bool is_editable = false;
  };
  /// Where `tool.uv.sources` takes a dependency from, unless that is an index. A member of a
  /// workspace has the sources of its root too.
  std::optional<Location> location_of(const std::string& project,
                                      const MarkerEnvironment& markers) const;
  /// The directories that those sources name.
  std::vector<Path> neighbours() const;
  /// A list in `[tool.uv]` of its workspace's root, or else of its own.
  Strings uv_list(const std::string& key) const;
  /// Those that `uv sync` takes, if it says which.
  std::optional<Strings> default_groups() const;

 private:
  JsonView uv_table() const { return m_document.view()["tool"]["uv"]; }
  std::vector<Path> members() const;
  /// The root of the workspace that it is in, or else itself.
  Pyproject workspace() const;
  std::optional<Location> own_location_of(const std::string& project,
                                          const MarkerEnvironment& markers) const;
  void add_group(const std::string& name, Strings& including, Strings& into) const;
  std::optional<Path> workspace_member(const std::string& project) const;

  Path m_file;
  Json m_document;
};

}  // namespace tfget::inline config
