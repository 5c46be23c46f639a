#include "registry/choose/family.hpp"

#include <algorithm>

#include "embedded/families_json.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline choose {
namespace {

struct Release {
  Specifiers versions;
  NumericVersion cuda;
  NumericVersion cudnn;
  std::vector<LibraryNeed> libraries;
};

struct Entry {
  Family family;
  std::vector<std::pair<Specifiers, Bound>> bounds;
  std::vector<std::pair<Specifiers, Strings>> isa;
  std::vector<Specifiers> plain_uses_cuda;
  std::vector<Release> releases;
};

struct Table {
  std::vector<Entry> entries;
  Strings runtime_prefixes;
};

Release read_release(const JsonView& json) {
  Release release{json["versions"].as<Specifiers>(), json["cuda"].as<NumericVersion>(),
                  json["cudnn"].as<NumericVersion>()};
  for (const auto& library : words(json["libraries"].str())) {
    const auto [stem, suffix] = cut(library, ":");
    LibraryNeed need{fmt::format("lib{}.so.{}", stem, suffix),
                     json["linked"].boolean() ? LibraryUse::linked : LibraryUse::opened, "",
                     json["extra"].str_or()};
    if (!need.extra.empty()) {
      need.provider =
          fmt::format("nvidia-{}-cu{}", stem == "cudart" ? "cuda-runtime" : stem, release.cuda[0]);
    }
    release.libraries.push_back(std::move(need));
  }
  return release;
}

Entry read_entry(const JsonView& json) {
  Entry entry{{json["plain"].str_or(), json["gpu"].str_or(), json["cpu"].str_or(),
               json["plain_may_use_cuda"].boolean(), json["smoke"].str(),
               json["gpu_plugins"].strings()}};
  for (const auto& bound : json["bounds"].items()) {
    entry.bounds.emplace_back(bound["versions"].as<Specifiers>(),
                              Bound{bound["requirement"].as<Requirement>(), bound["why"].str()});
  }
  const JsonView official = json["official"];
  for (const auto& row : official["isa"].items()) {
    entry.isa.emplace_back(row["versions"].as<Specifiers>(), row["isa"].strings());
  }
  for (const auto& range : official["plain_uses_cuda"].items()) {
    entry.plain_uses_cuda.push_back(range.as<Specifiers>());
  }
  for (const auto& release : official["releases"].items()) {
    entry.releases.push_back(read_release(release));
  }
  return entry;
}

const Table& table() {
  static const Table loaded = [] {
    const Json document = Json::parse(embedded::families_json, "families.json");
    Table result{.runtime_prefixes = document.view()["runtime_prefixes"].strings()};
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
      }
    }
  }
  return bounds;
}

std::optional<Build> official_needs(const WheelName& wheel) {
  const Entry* entry = entry_of(wheel.name);
  const Platform platform = Platform::parse(wheel.tag.platforms.front());
  // Home-made builds are tagged plain linux, or carry a local version or a build tag.
  if (entry == nullptr || platform.libc != "glibc" || platform.arch != "x86_64" ||
      !wheel.version.local.empty() || !wheel.build.empty()) {
    return std::nullopt;
  }
  const auto covers = [&](const Specifiers& versions) { return versions.contains(wheel.version); };
  const auto release = std::ranges::find_if(entry->releases, covers, &Release::versions);
  if (release == entry->releases.end()) {
    return std::nullopt;
  }

  Build build{.name = wheel.name, .version = wheel.version, .tag = wheel.tag};
  for (const auto& [versions, isa] : entry->isa) {
    if (covers(versions)) {
      build.isa.insert(isa.begin(), isa.end());
    }
  }
  if (wheel.name == entry->family.gpu ||
      (wheel.name == entry->family.plain && std::ranges::any_of(entry->plain_uses_cuda, covers))) {
    build.cuda = release->cuda;
    build.cudnn = release->cudnn;
    build.libraries = release->libraries;
    build.unknown = {"sass", "ptx"};
  }
  return build;
}

bool is_smoke_tested(const std::string& name, bool requested) {
  return (requested && !is_runtime_package(name) && !is_gpu_plugin(name)) ||
         family_of(name) != nullptr;
}

}  // namespace tfget::inline choose
