#include "client/lock/uv_lock.hpp"

#include <algorithm>

#include "client/config/pyproject.hpp"
#include "client/config/toml.hpp"
#include "client/lock/markers.hpp"
#include "client/lock/view.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

// A uv.lock is a graph, with markers on its edges. It is walked for one environment, and the
// packages that are reached are put in the form of a pylock.toml.

namespace tfget::inline lock {
namespace {

std::optional<std::string> directory_of(const JsonView& package) {
  for (const char* kind : {"editable", "virtual", "directory"}) {
    if (auto directory = package["source"][kind].optional_str()) {
      return directory;
    }
  }
  return std::nullopt;
}

/// `place` has its `url` or `path`, and `file` the rest.
Json standard_file(const JsonView& file, const JsonView& place, const JsonView& source) {
  Json json =
      Json::object({{"size", file["size"].copy()}, {"upload-time", file["upload-time"].copy()}});
  const std::string hash = file["hash"].str_or();
  json.set("hashes", hash.empty() ? Json::object()
                                  : Json::object({{cut(hash, ":").first, cut(hash, ":").second}}));
  if (place["path"].is_null()) {
    return std::move(json.set("url", place["url"].str()));
  }
  // A file of a registry on disk is named from that.
  return std::move(
      json.set("path", (Path(source["registry"].str_or(".")) / place["path"].str()).string()));
}

Json standard_package(const JsonView& package) {
  const JsonView source = package["source"];
  Json json =
      Json::object({{"name", package["name"].str()}, {"version", package["version"].copy()}});
  const auto wheels = package["wheels"].items();
  if (!source["git"].is_null()) {
    const auto [address, commit] = cut(source["git"].str(), "#");
    const auto [url, query] = cut(address, "?");
    json.set("vcs", Json::object({{"type", "git"},
                                  {"url", url},
                                  {"commit-id", commit},
                                  {"subdirectory", fragment_value(query, "subdirectory")}}));
  } else if (const auto directory = directory_of(package)) {
    json.set("directory",
             Json::object({{"path", *directory}, {"editable", !source["editable"].is_null()}}));
  } else if (source["registry"].is_null()) {
    json.set("archive",
             standard_file(wheels.empty() ? package["sdist"] : wheels.front(), source, source)
                 .set("subdirectory", source["subdirectory"].copy()));
  } else {
    json.set("wheels", Json::array(wheels, [&](const JsonView& wheel) {
               return standard_file(wheel, wheel, source);
             }));
    json.set("sdist", package["sdist"].is_null()
                          ? Json()
                          : standard_file(package["sdist"], package["sdist"], source));
  }
  return json;
}

/// What a project in a directory has come to need since it was locked.
Strings unlocked_needs(const JsonView& package, const Path& lock) {
  const auto directory = directory_of(package);
  const auto stated =
      directory ? Pyproject::in(lock.parent_path() / *directory).requires_dist() : std::nullopt;
  const auto clauses = [](const std::string& text) { return to_set(words(text, ", ")); };
  Strings missed;
  for (const std::string& text : stated.value_or(Strings())) {
    const Requirement need = Requirement::parse_published(text);
    const auto is_it = [&](const JsonView& locked) {
      return locked["name"].str() == need.name &&
             (locked["specifier"].is_null() ||
              clauses(Specifiers::parse(locked["specifier"].str()).str()) ==
                  clauses(need.specifiers.str()));
    };
    if (need.name != package["name"].str() && !package["metadata"].is_null() &&
        std::ranges::none_of(package["metadata"]["requires-dist"].items(), is_it)) {
      add_once(missed, need.name + need.specifiers.str());
    }
  }
  return missed;
}

class UvGraph {
 public:
  UvGraph(const JsonView& json, MarkerEnvironment environment)
      : m_packages(json["package"].items()), m_environment(std::move(environment)) {
    const Strings members = json["manifest"]["members"].strings();
    for (std::size_t index = 0; index < m_packages.size(); ++index) {
      const JsonView& package = m_packages[index];
      m_by_name.emplace(package["name"].str(), index);
      if (directory_of(package) == "." || includes(members, package["name"].str())) {
        m_members.push_back(index);
      }
    }
  }

  /// The names in one table of all the members.
  std::set<std::string> offered(const char* table, const char* stated) const {
    std::set<std::string> names;
    for (const std::size_t member : m_members) {
      const JsonView list = m_packages[member]["metadata"][stated];
      names.merge(to_set(keys_in(m_packages[member][table].members())));
      names.merge(to_set(list.is_array() ? list.strings() : keys_in(list.members())));
    }
    return names;
  }

  /// A script's lock has no member, and only `requirements`.
  std::vector<JsonView> reached(const LockParts& parts, const JsonView& requirements) {
    for (const std::size_t member : m_members) {
      const JsonView& package = m_packages[member];
      note_chosen("extra", package["name"].str(), parts.extras);
      note_chosen("group", package["name"].str(), parts.groups);
    }
    for (const std::size_t member : m_members) {
      enter(member, parts.extras);
      for (const std::string& group : parts.groups) {
        extend(m_waiting, m_packages[member]["dev-dependencies"][group].items());
      }
    }
    extend(m_waiting, requirements.items());
    while (!m_waiting.empty()) {
      const JsonView edge = m_waiting.back();
      m_waiting.pop_back();
      if (holds(edge["marker"])) {
        enter(target_of(edge),
              to_set(edge[edge["extra"].is_null() ? "extras" : "extra"].strings()));
      }
    }
    std::vector<JsonView> found;
    for (const auto& [index, extra] : m_entered) {
      // A virtual project has only dependencies.
      if (extra.empty() && m_packages[index]["source"]["virtual"].is_null()) {
        found.push_back(m_packages[index]);
      }
    }
    return found;
  }

 private:
  /// Markers name the extras and groups that conflict, as in "extra-6-my-app-cpu".
  void note_chosen(std::string_view kind, const std::string& project,
                   const std::set<std::string>& names) {
    for (const std::string& name : names) {
      m_chosen.extras.insert(fmt::format("{}-{}-{}-{}", kind, project.size(), project, name));
    }
  }

  bool holds(const JsonView& marker) const {
    std::string text;
    const std::string written = marker.str_or();
    for (std::string_view rest = written; !rest.empty();) {
      const bool is_in = consume(rest, "extra == '");
      if (is_in || consume(rest, "extra != '")) {
        text += fmt::format("'{}' {} extras", take_until(rest, "'"), is_in ? "in" : "not in");
      } else {
        text += rest.front();
      }
      rest.remove_prefix(std::min<std::size_t>(rest.size(), 1));
    }
    return LockMarker::parse(text).holds(m_environment, m_chosen);
  }

  /// An edge has a version and a source only where the name is not enough.
  std::size_t target_of(const JsonView& edge) const {
    const auto [first, end] = m_by_name.equal_range(edge["name"].str());
    const auto found = std::find_if(first, end, [&](const auto& entry) {
      const JsonView& package = m_packages[entry.second];
      const auto forks = package["resolution-markers"].items();
      if (edge["source"].is_null()) {
        return std::next(first) == end ||
               std::ranges::any_of(forks, [&](const JsonView& fork) { return holds(fork); });
      }
      return edge["version"].str_or() == package["version"].str_or() &&
             edge["source"].copy() == package["source"].copy();
    });
    if (found == end) {
      edge.reject("names a package that is not in the lock file");
    }
    return found->second;
  }

  void enter(std::size_t index, std::set<std::string> extras) {
    extras.emplace();
    for (const std::string& extra : extras) {
      if (const JsonView& package = m_packages[index]; m_entered.emplace(index, extra).second) {
        extend(m_waiting,
               (extra.empty() ? package["dependencies"] : package["optional-dependencies"][extra])
                   .items());
      }
    }
  }

  std::vector<JsonView> m_packages;
  MarkerEnvironment m_environment;
  std::multimap<std::string, std::size_t> m_by_name;
  std::vector<std::size_t> m_members;
  LockParts m_chosen;
  std::vector<JsonView> m_waiting;
  std::set<std::pair<std::size_t, std::string>> m_entered;
};

}  // namespace

bool is_uv_lock(const Path& path) {
  const std::string name = path.filename().string();
  return name.ends_with("uv.lock") || name.ends_with(".py.lock");
}

Lock read_uv_lock(const Path& path, const MarkerEnvironment& environment,
                  const PartOptions& choice) {
  const Json document = parse_toml(read_lock_text(path), path.string());
  const JsonView json = document.view();
  if (json["version"].integer() != 1) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has version {}, and this tfget reads 1", path.string(),
                            json["version"].integer()),
                "upgrade tfget, or give it the pylock.toml that `uv export` writes");
  }
  UvGraph graph(json, environment);
  Lock offer{.extras = graph.offered("optional-dependencies", "provides-extras"),
             .groups = graph.offered("dev-dependencies", "requires-dev")};
  for (const std::string& group :
       Pyproject::in(path.parent_path()).default_groups().value_or(Strings{"dev"})) {
    if (offer.groups.contains(normal_name(group))) {
      offer.default_groups.insert(normal_name(group));
    }
  }
  choice.trim_defaults(offer);
  const LockParts parts =
      in_context(path.string(), [&] { return parts_of(offer, choice.extras, choice.groups); });
  const Json standard =
      Json::object({{"lock-version", "1.0"},
                    {"created-by", "uv"},
                    {"environments", Strings{marker_for(environment)}},
                    {"requires-python", json["requires-python"].copy()},
                    {"extras", offer.extras},
                    {"dependency-groups", offer.groups},
                    {"packages", Json::array(graph.reached(parts, json["manifest"]["requirements"]),
                                             standard_package)}});
  Lock lock = in_context(path.string(), [&] { return Lock::from_json(standard.view(), path); });
  for (const JsonView& package : json["package"].items()) {
    if (const Strings missed = unlocked_needs(package, path); !missed.empty()) {
      lock.warnings.push_back(fmt::format("{} is out of date: {} now needs {}; `uv lock` renews it",
                                          path.string(), package["name"].str(),
                                          join_briefly(missed)));
    }
  }
  return lock;
}

}  // namespace tfget::inline lock
