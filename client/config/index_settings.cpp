#include "client/config/index_settings.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline config {
namespace {

std::vector<IndexLocation> locations_in(const PipSetting& setting) {
  return mapped(words(setting.value),
                [&](const std::string& text) { return IndexLocation{text, setting.origin}; });
}

void add_requirements(const RequirementsFile& file, const MarkerEnvironment& markers,
                      IndexSettings& settings) {
  for (const SpecLine& line : file.specs) {
    const auto requirement = !line.hashes.empty() || (line.only_limits && contains(line.text, "@"))
                                 ? Requirement::try_parse_published(line.text)
                                 : std::nullopt;
    if (!requirement || !requirement->applies(markers)) {
      continue;
    }
    if (line.only_limits && !requirement->url.empty()) {
      settings.named_files[requirement->name] = {requirement->url, line.place};
    }
    settings.hashes[requirement->name].insert(line.hashes.begin(), line.hashes.end());
  }
}

}  // namespace

IndexOptions index_options_of(const PipSettings& pip) {
  IndexOptions options{.extra = locations_in(pip.find("extra-index-url")),
                       .find_links = locations_in(pip.find("find-links"))};
  if (const PipSetting main = pip.find("index-url"); !main.value.empty()) {
    options.main = IndexLocation{main.value, main.origin};
  }
  if (const PipSetting off = pip.find("no-index"); off.is_on()) {
    options.no_index = off.origin;
  }
  return options;
}

IndexAssignments parse_assignments(const Strings& pairs) {
  IndexAssignments assignments;
  for (const std::string& pair : pairs) {
    const auto [project, index] = cut(pair, "=");
    if (!is_project_name(project) || index.empty()) {
      fail(ErrorKind::usage, "--index-for takes NAME=URL: a project, and one of the indexes");
    }
    assignments[normal_name(project)].emplace_back(index);
  }
  return assignments;
}

IndexSettings IndexSettings::combine(const IndexOptions& pip, const IndexOptions& uv,
                                     const RequirementsFile& file, const IndexOptions& command,
                                     const MarkerEnvironment& markers) {
  IndexSettings settings{.index_for = command.index_for, .limits = file.limits};
  settings.index_for.insert(uv.index_for.begin(), uv.index_for.end());
  add_requirements(file, markers, settings);
  std::vector<IndexLocation>& indexes = settings.indexes;
  if (!pip.main && !uv.main) {
    indexes.emplace_back();
  }
  for (const IndexOptions* options : {&pip, &uv, &file.indexes, &command}) {
    if (options->main && options != &pip && options != &uv) {
      // As in pip, it sets aside those before it. uv's stay, for the projects assigned to them.
      std::erase_if(indexes, [](const IndexLocation& index) { return index.name.empty(); });
      std::ranges::for_each(indexes, [](IndexLocation& index) { index.is_explicit = true; });
    }
    if (options->main) {
      indexes.push_back(*options->main);
    }
    extend(indexes, options->extra);
    extend(settings.find_links, options->find_links);
    settings.no_index = options->no_index.empty() ? settings.no_index : options->no_index;
  }
  if (!settings.no_index.empty()) {
    indexes.clear();
    settings.index_for.clear();
  }
  return settings;
}

}  // namespace tfget::inline config
