#include <algorithm>

#include "registry/inspect/needs.hpp"
#include "schema/base/file.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::size_t most_names = 16;
constexpr std::size_t longest_name = 100;

/// Keeps the names that sort first, with C names before C++ ones and the linker's own.
void keep_sample(std::string_view name, std::set<std::pair<bool, std::string>>& sample) {
  if (!name.empty() && name.size() <= longest_name) {
    sample.emplace(!is_alpha(name.front()), printable(name));
  }
  if (sample.size() > most_names) {
    sample.erase(std::prev(sample.end()));
  }
}

}  // namespace

void add_exports(const Survey& survey, Build& build) {
  const auto main = std::ranges::find_if(survey.parts, [](const Part& part) {
    return part.role == Role::core && part.module.binary.is_library;
  });
  if (main == survey.parts.end()) {
    return;
  }
  const auto& sought = survey.framework.exports;
  Exports exports{main->module.path};
  std::set<std::string> found;
  std::set<std::pair<bool, std::string>> sample;
  const auto seek = [&](std::string_view name) {
    for (const auto& [label, starts] : sought) {
      if (std::ranges::any_of(starts, [&](const auto& start) { return name.starts_with(start); })) {
        found.insert(label);
      }
    }
  };
  for_each_export(File::open(main->module.file), main->module.binary, [&](std::string_view name) {
    ++exports.count;
    if (sought.empty()) {
      keep_sample(name, sample);
    }
    seek(name);
  });
  // An interface may be spread over several, as NewSession is in libtensorflow_framework.
  for (const Part& part : survey.parts) {
    if (!sought.empty() && &part != &*main && part.role == Role::core &&
        part.module.binary.is_library) {
      for_each_export(File::open(part.module.file), part.module.binary, seek);
    }
  }
  for (const auto& [label, starts] : sought) {
    (found.contains(label) ? exports.names : exports.missing).push_back(label);
  }
  for (const auto& [mangled, name] : sample) {
    exports.names.push_back(name);
  }
  build.exports = std::move(exports);
}

}  // namespace tfget::inline inspect
