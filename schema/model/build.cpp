#include "schema/model/build.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"
#include "schema/model/specifier.hpp"

namespace tfget::inline model {
namespace {

constexpr auto use_names =
    std::to_array<std::string_view>({"unstated", "linked", "opened", "optional", "dependency"});

IsaSet read_isa(const JsonView& json) {
  return to_set(mapped(json.strings(), normal_isa));
}

std::set<GpuTarget> read_targets(const JsonView& json) {
  return to_set(mapped(json.items(), &JsonView::as<GpuTarget>));
}

LibraryNeed read_library(const std::string& name, const JsonView& details) {
  // A use that a later release invents is taken as a plain need.
  return {name,
          enum_named<LibraryUse>(use_names, details["use"].str_or()).value_or(LibraryUse::unstated),
          details["provider"].str_or(), details["extra"].str_or(), details["system"].boolean()};
}

/// `libraries` decides what the host must have, so a document edited by hand means what it says.
std::vector<LibraryNeed> read_libraries(const JsonView& json) {
  const auto required = to_set(json["libraries"].strings());
  std::vector<LibraryNeed> libraries;
  for (const auto& name : required) {
    const LibraryNeed need = read_library(name, json["library_details"][name]);
    libraries.push_back(need.from_host() ? need : LibraryNeed{name});
  }
  for (const auto& [name, details] : json["library_details"].members()) {
    if (LibraryNeed need = read_library(name, details);
        !need.from_host() && !required.contains(name)) {
      libraries.push_back(std::move(need));
    }
  }
  std::ranges::sort(libraries, {}, &LibraryNeed::name);
  return libraries;
}

Json required_json(const std::vector<LibraryNeed>& libraries) {
  return mapped(filtered(libraries, std::mem_fn(&LibraryNeed::from_host)), &LibraryNeed::name);
}

Json details_json(const std::vector<LibraryNeed>& libraries) {
  Json details = Json::object();
  for (const auto& need : libraries) {
    details.set(need.name, Json::object({{"use", use_names.at(static_cast<std::size_t>(need.use))},
                                         {"provider", Json::or_null(need.provider)},
                                         {"extra", Json::or_null(need.extra)},
                                         {"system", need.system}}));
  }
  return details;
}

Backend read_backend(const JsonView& json) {
  return {json["file"].str_or(),
          json["cuda"].as<NumericVersion>(),
          read_targets(json["sass"]),
          read_targets(json["ptx"]),
          json["ptx_version"].as_optional<NumericVersion>(),
          read_libraries(json)};
}

Json backend_json(const Backend& backend) {
  return Json::object({{"file", backend.file},
                       {"cuda", backend.cuda},
                       {"sass", backend.sass},
                       {"ptx", backend.ptx},
                       {"ptx_version", backend.ptx_version},
                       {"libraries", required_json(backend.libraries)},
                       {"library_details", details_json(backend.libraries)}});
}

Json exports_json(const Exports& exports) {
  return Json::object({{"file", exports.file},
                       {"count", exports.count},
                       {"names", exports.names},
                       {"missing", exports.missing}});
}

Json leak_json(const Leak& leak) {
  return Json::object(
      {{"user", leak.user}, {"path", leak.path}, {"file", leak.file}, {"count", leak.count}});
}

constexpr std::array<std::string_view, 5> kind_names{"wheel", "library", "runtime", "interpreter",
                                                     "sdist"};

ArtifactKind read_kind(const JsonView& json, const Tag& tag) {
  if (json.is_null()) {
    return tag.needs_python() ? ArtifactKind::wheel : ArtifactKind::library;
  }
  const auto kind = enum_named<ArtifactKind>(kind_names, json.str());
  if (!kind) {
    json.reject("is not wheel, library, runtime, interpreter or sdist");
  }
  return *kind;
}

}  // namespace

std::string_view to_string(ArtifactKind kind) {
  return kind_names.at(static_cast<std::size_t>(kind));
}

bool Build::uses_cuda() const {
  const auto is_gpu = [](const LibraryNeed& need) {
    return need.use != LibraryUse::optional && LibraryName::parse(need.name).is_gpu();
  };
  return cuda || !sass.empty() || !ptx.empty() || !backends.empty() ||
         std::ranges::any_of(libraries, is_gpu);
}

Build Build::from_json(const JsonView& json) {
  json.expect_format_if_given(1);
  Build build;
  if (!is_project_name(json["name"].str())) {
    json["name"].reject("is not a project's name");
  }
  build.name = normal_name(json["name"].str());
  build.version = json["version"].as<Version>();
  build.tag = json["tag"].as<Tag>();
  build.requires_python = json["requires_python"].str_or();
  build.requires_dist = json["requires_dist"].strings();
  build.kind = read_kind(json["kind"], build.tag);
  build.licence = json["licence"].str_or();
  build.isa = read_isa(json["isa"]);
  build.isa_usable = read_isa(json["isa_usable"]);
  build.glibc = json["glibc"].as_optional<NumericVersion>();
  build.glibcxx = json["glibcxx"].as_optional<NumericVersion>();
  build.msvc = json["msvc"].as_optional<NumericVersion>();
  build.executable_stack = json["executable_stack"].boolean();
  build.cuda = json["cuda"].as_optional<NumericVersion>();
  build.cudnn = json["cudnn"].as_optional<NumericVersion>();
  build.sass = read_targets(json["sass"]);
  build.ptx = read_targets(json["ptx"]);
  build.ptx_version = json["ptx_version"].as_optional<NumericVersion>();
  build.backends = mapped(json["backends"].items(), read_backend);
  build.libraries = read_libraries(json);
  build.provides = to_set(json["provides"].strings());
  build.provided_versions = json["provided_versions"].table(&JsonView::str);
  build.imports = {to_set(json["imports"]["libraries"].strings()),
                   to_set(json["imports"]["symbols"].strings())};
  build.numpy = json["numpy"].as_optional<Specifiers>().value_or(Specifiers()).str();
  build.unknown = to_set(json["unknown"].strings());
  for (const auto& item : json["evidence"].items()) {
    build.evidence.push_back({item["fact"].str(), item["file"].str_or(), item["where"].str_or(),
                              item["detail"].str_or()});
  }
  build.inspector = json["inspector"].is_null() ? 0 : static_cast<int>(json["inspector"].integer());
  if (const JsonView exports = json["exports"]; !exports.is_null()) {
    build.exports = {exports["file"].str_or(), exports["count"].size(), exports["names"].strings(),
                     exports["missing"].strings()};
  }
  for (const auto& item : json["leaks"].items()) {
    build.leaks.push_back(
        {item["user"].str(), item["path"].str(), item["file"].str(), item["count"].size()});
  }
  return build;
}

Json Build::to_json() const {
  const auto evidence_json = [](const Evidence& item) {
    return Json::object(
        {{"fact", item.fact}, {"file", item.file}, {"where", item.where}, {"detail", item.detail}});
  };
  return Json::object({
      {"format", 1},
      {"name", name},
      {"version", version},
      {"tag", tag},
      {"requires_python", Json::or_null(requires_python)},
      {"requires_dist", requires_dist},
      {"kind", to_string(kind)},
      {"licence", Json::or_null(licence)},
      {"isa", isa},
      {"isa_usable", isa_usable},
      {"glibc", glibc},
      {"glibcxx", glibcxx},
      {"msvc", msvc},
      {"executable_stack", executable_stack},
      {"cuda", cuda},
      {"cudnn", cudnn},
      {"sass", sass},
      {"ptx", ptx},
      {"ptx_version", ptx_version},
      {"backends", Json::array(backends, backend_json)},
      {"libraries", required_json(libraries)},
      {"library_details", details_json(libraries)},
      {"provides", provides},
      {"provided_versions", provided_versions},
      {"imports", Json::object({{"libraries", imports.libraries}, {"symbols", imports.symbols}})},
      {"numpy", Json::or_null(numpy)},
      {"unknown", unknown},
      {"evidence", Json::array(evidence, evidence_json)},
      {"inspector", inspector},
      {"exports", exports ? exports_json(*exports) : Json()},
      {"leaks", Json::array(leaks, leak_json)},
  });
}

}  // namespace tfget::inline model
