#include "registry/inspect/runtime/rule.hpp"

#include <algorithm>

#include "embedded/runtime_files_json.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/json.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

struct Patterns {
  Strings libraries;
  Strings companions;
  Strings companion_wheels;
  Strings passed_over;
  Strings licences;
};

const Patterns& patterns() {
  static const Patterns all = [] {
    const Json document = Json::parse(embedded::runtime_files_json, "runtime_files.json");
    const JsonView json = document.view();
    return Patterns{json["libraries"].strings(), json["companions"].strings(),
                    json["companion_wheels"].strings(), json["passed_over"].strings(),
                    json["licences"].strings()};
  }();
  return all;
}

/// Such a name is safe in a path and in any generated file.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 && is_alnum(name.front()) && is_made_of(name, "._+-");
}

RuntimeRole library_role(std::string_view name) {
  const std::string stem = LibraryName::parse(name).stem;
  if (matches_any(patterns().companions, stem)) {
    return RuntimeRole::none;
  }
  return is_plain_name(name) && matches_any(patterns().libraries, stem) ? RuntimeRole::library
                                                                        : RuntimeRole::foreign;
}

}  // namespace

bool is_passed_over(std::string_view path) {
  return std::ranges::any_of(words(lower(path), "/\\"), [](const std::string& segment) {
    return segment.starts_with("._") || matches_any(patterns().passed_over, segment);
  });
}

RuntimeRole runtime_role(std::string_view path) {
  static const Strings code = {"*.h", "*.hpp", "*.cuh"};
  const std::string name = lower(base_name(path));
  if (is_passed_over(path)) {
    return RuntimeRole::none;
  }
  if (is_library_filename(name)) {
    return library_role(name);
  }
  if (name.ends_with(".pyd") || contains(path, ".dist-info/") ||
      (name.ends_with(".whl") && !matches_any(patterns().companion_wheels, name))) {
    return RuntimeRole::foreign;
  }
  if (name.ends_with(".run") || name.ends_with(".deb")) {
    return RuntimeRole::package;
  }
  if (matches_any(code, name)) {
    return RuntimeRole::header;
  }
  if (!is_plain_name(name)) {
    return RuntimeRole::none;
  }
  if (name == "ptxas" || name == "ptxas.exe") {
    return RuntimeRole::ptxas;
  }
  if (fits_pattern(name, "libdevice*.bc")) {
    return RuntimeRole::libdevice;
  }
  return matches_any(patterns().licences, name) ? RuntimeRole::licence : RuntimeRole::none;
}

std::string runtime_library_name(std::string_view filename, const Binary& binary) {
  if (binary.format == BinaryFormat::pe) {
    return lower(filename);
  }
  // TensorRT opens some of its parts by file name, and gives them a soname that is a warning.
  return is_plain_name(binary.soname) && runtime_role(binary.soname) == RuntimeRole::library
             ? binary.soname
             : std::string(filename);
}

}  // namespace tfget::inline inspect
