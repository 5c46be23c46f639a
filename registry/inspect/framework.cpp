#include "registry/inspect/framework.hpp"

#include <algorithm>

#include "embedded/frameworks_json.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::size_t most_settings_files = 16;
constexpr std::size_t longest_list = 1024;

std::map<std::string, Strings> read_lists(const JsonView& json) {
  return json.table(&JsonView::strings);
}

const std::vector<Framework>& frameworks() {
  static const std::vector<Framework> table = [] {
    const Json document = Json::parse(embedded::frameworks_json, "frameworks.json");
    std::vector<Framework> all;
    for (const auto& [name, json] : document.view().members()) {
      all.push_back({json["marks"].strings(), json["core"].strings(), json["gpu"].strings(),
                     json["settings"].strings(), json["cuda_switches"].strings(),
                     json["cuda_keys"].strings(), json["cudnn_keys"].strings(),
                     json["cudnn_minor_keys"].strings(), json["target_keys"].strings(),
                     json["preload_keys"].strings(), read_lists(json["opens"]),
                     read_lists(json["may_open"]), json["unless_linked"].str_or(),
                     read_lists(json["exports"])});
    }
    return all;
  }();
  return table;
}

/// The value after a key in `#define KEY "1"`, `KEY: Optional[str] = '1'` or `('KEY', '1')`.
std::string_view value_after_key(std::string_view rest) {
  const auto is_gap = [](char c) { return contains(" \t'\",:=", {&c, 1}); };
  take_while(rest, is_gap);
  if (consume(rest, "Optional[str]")) {
    take_while(rest, is_gap);
  }
  const auto value =
      take_while(rest, [](char c) { return is_alnum(c) || contains("._,", {&c, 1}); });
  return value.substr(0, value.find_last_not_of(',') + 1);
}

std::string_view list_after_key(std::string_view rest) {
  rest = rest.substr(0, longest_list);
  return rest.substr(0, rest.find_first_of("]\n"));
}

bool has_digit(std::string_view value) {
  return std::ranges::any_of(value, is_digit);
}

bool is_number(std::string_view value) {
  consume(value, "64_");
  return value.size() <= 16 && NumericVersion::try_parse(value).has_value();
}

}  // namespace

const Framework& framework_of(const Contents& contents) {
  static const Framework none;
  for (const auto& framework : frameworks()) {
    if (std::ranges::any_of(contents.files, [&](const ContentFile& file) {
          return path_matches_any(framework.marks, file.path);
        })) {
      return framework;
    }
  }
  return none;
}

bool is_settings_file(std::string_view path) {
  return std::ranges::any_of(frameworks(), [&](const Framework& framework) {
    return path_matches_any(framework.settings, path);
  });
}

RecordedSettings::RecordedSettings(const Contents& contents, const Framework& framework) {
  for (const auto& file : contents.files) {
    if (m_texts.size() < most_settings_files && path_matches_any(framework.settings, file.path)) {
      m_texts[file.path] = contents.read_text(file);
    }
  }
}

std::optional<Setting> RecordedSettings::number(const Strings& keys) const {
  return find(keys, is_number, value_after_key);
}

std::optional<bool> RecordedSettings::flag(const Strings& keys) const {
  const auto setting = find(
      keys, [](std::string_view value) { return value == "True" || value == "False"; },
      value_after_key);
  return setting ? std::optional(setting->value == "True") : std::nullopt;
}

std::optional<Setting> RecordedSettings::list(const Strings& keys) const {
  return find(keys, has_digit, list_after_key);
}

std::optional<Setting> RecordedSettings::used_libraries(const std::string& key) const {
  const auto users = std::ranges::count_if(
      m_texts, [&](const auto& file) { return find_word(file.second, key) != std::string::npos; });
  return users > 1 ? find({key}, is_library_filename, value_after_key) : std::nullopt;
}

std::optional<Setting> RecordedSettings::find(const Strings& keys, bool (*accept)(std::string_view),
                                              std::string_view (*read)(std::string_view)) const {
  for (const auto& key : keys) {
    for (const auto& [file, text] : m_texts) {
      for (auto at = find_word(text, key); at != std::string::npos;
           at = find_word(text, key, at + 1)) {
        const auto value = read(std::string_view(text).substr(at + key.size()));
        if (accept(value)) {
          return Setting{file, key, std::string(value)};
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace tfget::inline inspect
