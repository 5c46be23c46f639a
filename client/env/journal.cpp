#include "client/env/journal.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline env {
namespace {

/// The innermost area that holds `path`, and the rest of the path.
std::pair<std::string_view, std::string_view> split_at_area(const Strings& areas,
                                                            std::string_view path) {
  std::size_t length = 0;
  for (const std::string& area : areas) {
    if (path.size() > area.size() && path[area.size()] == '/' && path.starts_with(area)) {
      length = std::max(length, area.size());
    }
  }
  return {path.substr(0, length), path.substr(length == 0 ? 0 : length + 1)};
}

bool is_random_name(std::string_view name, std::string_view prefix) {
  return consume(name, prefix) && name.size() == 16 && parse_uint(name, 16);
}

std::string inside_path(const JsonView& path, const Path& root) {
  if (const Path whole = normal_path(root / path.str()); whole == root || !is_within(whole, root)) {
    path.reject("is outside the environment");
  }
  return path.str();
}

std::vector<Journal::Added> added_from(const JsonView& list, const Path& root) {
  std::vector<Journal::Added> added;
  for (const JsonView& file : list.items()) {
    const auto fields = file.items();
    if (fields.size() != 3) {
      file.reject("is not a path, a size and a time");
    }
    added.push_back({inside_path(fields[0], root), fields[1].size(), fields[2].integer()});
  }
  return added;
}

/// Format 1 has one change, at its top, in the shape that each change has now.
void read_changes(const std::vector<JsonView>& changes, Journal& journal) {
  std::size_t number = 0;
  for (const JsonView& json : changes) {
    Journal::Change change{json["project"].str_or(), added_from(json["added"], journal.root)};
    for (const bool is_kept : {false, true}) {
      for (const JsonView& path : json[is_kept ? "kept" : "removed"].items()) {
        change.removed.push_back(
            {inside_path(path, journal.root), is_kept ? 0 : number++, is_kept});
      }
    }
    journal.changes.push_back(std::move(change));
  }
}

std::string text_of(const Journal::Change& change) {
  std::string added;
  for (const Journal::Added& file : change.added) {
    append_json_string(added += added.empty() ? "[" : ",[", file.path);
    added += fmt::format(",{},{}]", file.size, file.mtime_ns);
  }
  Strings removed;
  Strings kept;
  for (const Journal::Removed& file : change.removed) {
    (file.is_kept ? kept : removed).push_back(file.path);
  }
  const Json rest =
      Json::object({{"project", change.project}, {"removed", removed}, {"kept", kept}});
  return R"({"added":[)" + added + "]," + rest.dump().substr(1);
}

}  // namespace

Journal Journal::read(const Path& root, const Path& file) {
  const Json document =
      Json::parse(read_file(file, limits::manifest), file.string(), ErrorKind::failure);
  const JsonView json = document.view();
  json.expect_format(2);
  Journal journal{.root = root,
                  .creating = json["creating"].boolean(),
                  .written_ns = stamp_of(file).value_or(FileStamp()).mtime_ns};
  if (json["format"].integer() == 1) {
    journal.made_ns = json["skeleton"].is_null() ? std::nullopt : std::optional(journal.written_ns);
    read_changes({json}, journal);
  } else {
    journal.id = json["id"].str();
    if (!is_random_name(journal.id, "")) {
      json["id"].reject("is not 16 hex digits");
    }
    journal.made_ns = json["made"].is_null() ? std::nullopt : std::optional(json["made"].integer());
    read_changes(json["changes"].items(), journal);
  }
  const auto inside = [&](const JsonView& path) { return inside_path(path, root); };
  journal.areas = mapped(json["areas"].items(), inside);
  journal.made_folders = mapped(json["made_folders"].items(), inside);
  return journal;
}

void Journal::write() {
  std::string text = R"({"changes":[)";
  // A string that doubles as it grows would set the peak memory of a large install.
  constexpr std::size_t per_file = 256;
  text.reserve(per_file * sum_of(changes, [](const Change& each) { return each.added.size(); }));
  for (const Change& change : changes) {
    text += (&change == changes.data() ? "" : ",") + text_of(change);
  }
  const Json rest = Json::object({{"format", 2},
                                  {"id", id},
                                  {"areas", areas},
                                  {"creating", creating},
                                  {"made", made_ns},
                                  {"made_folders", made_folders}});
  // Made now, so that a full disk cannot stop `close`.
  make_directories(folder_of(""));
  write_file(path_in(root), text += "]," + rest.dump().substr(1));
  written_ns = stamp_of(path_in(root)).value().mtime_ns;
}

Path Journal::folder_of(std::string_view area) const {
  return area.empty() ? root / work_folder / (id.empty() ? "" : "change-" + id)
                      : root / area / fmt::format("{}-change-{}", work_folder, id);
}

std::string Journal::staged(std::string_view path) const {
  const auto [area, rest] = split_at_area(areas, path);
  return folder_of(area) / "stage" / rest;
}

Path Journal::taken(const Removed& file) const {
  return file.is_kept ? kept(file.path)
                      : folder_of(split_at_area(areas, file.path).first) / "backup" /
                            std::to_string(file.number);
}

Path Journal::kept(std::string_view path) const {
  const auto [area, rest] = split_at_area(areas, path);
  const std::string name = "kept-" + (id.empty() ? std::to_string(written_ns) : id);
  return area.empty() ? root / work_folder / name / rest
                      : root / area / fmt::format("{}-{}", work_folder, name) / rest;
}

void Journal::close() const {
  if (stamp_of(path_in(root))) {
    // It moves to where the next command can learn the areas from it, should the sweep be cut
    // short.
    const Path folder =
        id.empty() ? root / work_folder / ("change-" + random_hex(8)) : folder_of("");
    make_directories(folder);
    move_path(path_in(root), folder / "journal.json");
    sync_directory(root / work_folder);
  }
}

void Journal::sweep() const {
  for (const std::string& area : areas) {
    discard(folder_of(area));
  }
  for (const char* name : {"stage", "backup"}) {
    discard(folder_of("") / name);
  }
  if (!id.empty()) {
    discard(folder_of(""));
  }
}

void sweep_work_folder(const Path& root) {
  for (const Path& entry : list_folder(root / work_folder)) {
    const std::string name = entry.filename();
    if (is_random_name(name, "change-") && is_file(entry / "journal.json")) {
      Journal::read(root, entry / "journal.json").sweep();
    }
    if (is_random_name(name, "change-") || is_random_name(name, ".tmp-")) {
      discard(entry);
    }
  }
}

std::string_view record_holding(std::string_view path) {
  for (std::size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    if (const std::string_view start = path.substr(0, end); start.ends_with(".dist-info") ||
                                                            start.ends_with(".egg-info") ||
                                                            start.ends_with(".egg-link")) {
      return start;
    }
  }
  return {};
}

}  // namespace tfget::inline env
