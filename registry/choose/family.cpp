#include "registry/choose/family.hpp"

#include <algorithm>

#include "embedded/families_json.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline choose {
namespace {

struct Entry {
  Family family;
  std::vector<std::pair<Specifiers, Bound>> bounds;
  std::vector<Specifiers> plain_uses_cuda;
};

struct Table {
  std::vector<Entry> entries;
  Strings runtime_prefixes;
  /// By project and what it checks, the releases that do.
  std::map<std::pair<std::string, std::string>, Specifiers> checked_at_import;
  std::map<std::string, std::string> smoke_tests;
};

GpuAdvice read_advice(const JsonView& json) {
  return {json["os"].str_or(), json["cuda"].as_optional<NumericVersion>(), json["why"].str(),
          json["remedy"].str()};
}

Entry read_entry(const JsonView& json) {
  Entry entry{{json["plain"].str_or(), json["gpu"].str_or(), json["cpu"].str_or(),
               json["plain_may_use_cuda"].boolean(), json["smoke"].str(),
               json["gpu_plugins"].strings(), mapped(json["for_a_gpu"].items(), read_advice)}};
  for (const auto& bound : json["bounds"].items()) {
    entry.bounds.emplace_back(
        bound["versions"].as<Specifiers>(),
        Bound{bound["requirement"].as<Requirement>(), bound["why"].str(),
              bound["stops_import"].boolean(), bound["needed_up_to_own_version"].boolean()});
  }
  for (const auto& range : json["plain_uses_cuda"].items()) {
    entry.plain_uses_cuda.push_back(range.as<Specifiers>());
  }
  return entry;
}

const Table& table() {
  static const Table loaded = [] {
    const Json document = Json::parse(embedded::families_json, "families.json");
    Table result{.runtime_prefixes = document.view()["runtime_prefixes"].strings(),
                 .smoke_tests = document.view()["smoke_tests"].table(&JsonView::str)};
    for (const auto& item : document.view()["checked_at_import"].items()) {
      result.checked_at_import[{item["project"].str(), item["checks"].str()}] =
          Specifiers::parse(item["versions"].str_or());
    }
    for (const auto& item : document.view()["families"].items()) {
      result.entries.push_back(read_entry(item));
    }
    return result;
  }();
  return loaded;
}

const Entry* entry_of(std::string_view name) {
  for (const Entry& entry : table().entries) {
    if (!name.empty() &&
        (name == entry.family.plain || name == entry.family.gpu || name == entry.family.cpu)) {
      return &entry;
    }
  }
  return nullptr;
}

}  // namespace

Strings Family::names() const {
  Strings all{plain, gpu, cpu};
  std::erase(all, "");
  return all;
}

const Family* family_of(std::string_view name) {
  const Entry* entry = entry_of(name);
  return entry != nullptr ? &entry->family : nullptr;
}

Strings known_projects() {
  Strings names;
  for (const Entry& entry : table().entries) {
    extend(names, entry.family.names());
  }
  return names;
}

Strings family_names(const std::string& name) {
  const Family* family = family_of(name);
  return family != nullptr ? family->names() : Strings{name};
}

std::string family_key(const std::string& name) {
  return is_behind_stub(name) ? name : sibling_names(name).front();
}

bool is_found_by(const std::string& project, const std::string& query) {
  return contains(project, query) || family_key(project) == family_key(query);
}

bool is_known_to_use_cuda(const Build& build) {
  const Entry* entry = entry_of(build.name);
  return entry != nullptr && build.name == entry->family.plain &&
         std::ranges::any_of(entry->plain_uses_cuda, [&](const Specifiers& versions) {
           return versions.contains(build.version);
         });
}

bool is_gpu_plugin(std::string_view name) {
  return std::ranges::any_of(table().entries, [&](const Entry& entry) {
    return includes(entry.family.gpu_plugins, name);
  });
}

bool is_never_built(std::string_view name) {
  const Family* family = family_of(name);
  return family != nullptr && family->gpu_plugins.empty();
}

bool is_runtime_package(std::string_view name) {
  return std::ranges::any_of(table().runtime_prefixes,
                             [&](const std::string& prefix) { return name.starts_with(prefix); });
}

std::vector<Bound> known_bounds(const Build& build) {
  std::vector<Bound> bounds;
  if (const Entry* entry = entry_of(build.name)) {
    for (const auto& [versions, bound] : entry->bounds) {
      if (versions.contains(build.version)) {
        bounds.push_back(bound);
        if (bound.is_needed) {
          bounds.back().requirement = Requirement::parse(
              fmt::format("{}<={}", bound.requirement.name, build.version.without_local().str()));
        }
      }
    }
  }
  return bounds;
}

bool checks_at_import(const Build& build, const std::string& dependency) {
  const auto releases = lookup(table().checked_at_import, std::pair(build.name, dependency));
  return releases && releases->contains(build.version);
}

std::string smoke_test_of(const std::string& name) {
  const Family* family = family_of(name);
  return family != nullptr ? family->smoke : lookup(table().smoke_tests, name).value_or("");
}

bool is_smoke_tested(const std::string& name, bool requested) {
  return (requested && !is_runtime_package(name) && !is_gpu_plugin(name)) ||
         !smoke_test_of(name).empty();
}

}  // namespace tfget::inline choose
