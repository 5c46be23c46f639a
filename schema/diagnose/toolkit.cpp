#include "schema/diagnose/toolkit.hpp"

#include <algorithm>

#include "embedded/toolkits_json.hpp"
#include "schema/base/json.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline diagnose {
namespace {

struct Toolkit {
  NumericVersion first;
  std::string last;
  std::vector<std::pair<std::string, std::string>> stems_and_suffixes;
};

std::vector<Toolkit> read_toolkits() {
  const Json document = Json::parse(embedded::toolkits_json, "the table of toolkits");
  const Strings stems = document.view()["libraries"].strings();
  std::vector<Toolkit> toolkits;
  for (const auto& row : document.view()["toolkits"].items()) {
    Toolkit toolkit{row["first"].as<NumericVersion>(), row["last"].str()};
    const Strings suffixes = row["suffixes"].strings();
    for (std::size_t i = 0; i < stems.size(); ++i) {
      if (!suffixes.at(i).empty()) {
        toolkit.stems_and_suffixes.emplace_back(stems[i], suffixes[i]);
      }
    }
    toolkits.push_back(std::move(toolkit));
  }
  return toolkits;
}

const std::vector<Toolkit>& toolkits() {
  static const std::vector<Toolkit> parsed = read_toolkits();
  return parsed;
}

/// Nothing if the table does not follow this library.
std::optional<bool> holds(const Toolkit& toolkit, const LibraryName& name) {
  for (const auto& [stem, suffix] : toolkit.stems_and_suffixes) {
    if (lower(stem) == name.stem) {
      return suffix == name.suffix || replace_all(suffix, ".", "") == name.suffix;
    }
  }
  return std::nullopt;
}

}  // namespace

Strings toolkit_libraries(const NumericVersion& cuda, std::string_view os) {
  const auto next = std::ranges::upper_bound(toolkits(), cuda, {}, &Toolkit::first);
  Strings names;
  if (next != toolkits().begin() && std::prev(next)->first[0] == cuda[0]) {
    for (const auto& [stem, suffix] : std::prev(next)->stems_and_suffixes) {
      names.push_back(nvidia_library_name(stem, suffix, os == "windows"));
    }
  }
  return names;
}

std::string toolkits_with(const Strings& libraries) {
  std::vector<LibraryName> names;
  for (const std::string& library : libraries) {
    if (LibraryName name = LibraryName::parse(library);
        holds(toolkits().back(), name).has_value()) {
      names.push_back(std::move(name));
    }
  }
  std::string first;
  std::string last;
  for (const Toolkit& toolkit : toolkits()) {
    const auto is_held = [&](const LibraryName& name) { return holds(toolkit, name) == true; };
    if (!names.empty() && std::ranges::all_of(names, is_held)) {
      first = first.empty() ? toolkit.first.str() : first;
      last = toolkit.last;
    }
  }
  return first == last ? first : fmt::format("{} to {}", first, last);
}

std::optional<NumericVersion> unpack_cudnn(std::string_view text) {
  const auto packed = parse_uint(text);
  if (!packed || *packed < 1000) {
    return NumericVersion::leading(text);
  }
  return NumericVersion::unpack(*packed, *packed >= 10000 ? 10000 : 1000);
}

std::optional<NumericVersion> unpack_cuda(std::string_view text) {
  const auto packed = parse_uint(text);
  if (!packed || *packed < 1000) {
    return NumericVersion::leading(text);
  }
  return NumericVersion::try_parse(fmt::format("{}.{}", *packed / 1000, *packed % 1000 / 10));
}

}  // namespace tfget::inline diagnose
