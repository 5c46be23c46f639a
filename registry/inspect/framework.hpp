#pragma once

#include <map>
#include <optional>
#include <string>

#include "registry/inspect/contents.hpp"

namespace tfget::inline inspect {

/// What data/frameworks.json knows of one framework's layout. Paths are patterns.
struct Framework {
  /// An artifact with such a file is a build of it.
  Strings marks;
  /// The binaries that the import loads, and those that the first use of the GPU loads.
  Strings core;
  Strings gpu;

  /// The text files that record how it was built, and the keys to look up in them.
  Strings settings;
  Strings cuda_switches;
  Strings cuda_keys;
  Strings cudnn_keys;
  Strings cudnn_minor_keys;
  Strings target_keys;
  /// Each lists libraries that the import loads by hand, if another of the files uses the key.
  Strings preload_keys;

  /// The libraries that a GPU build opens by name, each with the keys that may give its suffix.
  /// A build that links `unless_linked` is of an older kind, which opens none.
  std::map<std::string, Strings> opens;
  std::map<std::string, Strings> may_open;
  std::string unless_linked;

  /// The exports that programs look for, each with the ways its symbol may begin.
  std::map<std::string, Strings> exports;
};

/// An empty one if the artifact is of no framework in the table.
const Framework& framework_of(const Contents& contents);
bool is_settings_file(std::string_view path);

struct Setting {
  std::string file;
  std::string key;
  std::string value;
};

/// The values in a framework's headers and Python files, read without running them.
class RecordedSettings {
 public:
  RecordedSettings(const Contents& contents, const Framework& framework);

  /// The first of `keys` whose value is a number, such as "10.1" or Windows' "64_101".
  std::optional<Setting> number(const Strings& keys) const;
  /// The first of `keys` whose value is True or False.
  std::optional<bool> flag(const Strings& keys) const;
  /// The first of `keys` that is set to a list, which ends with its bracket or its line.
  std::optional<Setting> list(const Strings& keys) const;
  /// The library names, with commas, under a key that one file sets and another uses.
  std::optional<Setting> used_libraries(const std::string& key) const;

 private:
  std::optional<Setting> find(const Strings& keys, bool (*accept)(std::string_view),
                              std::string_view (*read)(std::string_view)) const;

  std::map<std::string, std::string> m_texts;
};

}  // namespace tfget::inline inspect
