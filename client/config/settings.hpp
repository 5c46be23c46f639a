#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "schema/base/digest.hpp"
#include "schema/base/error.hpp"
#include "schema/base/file.hpp"

namespace tfget::inline config {

struct SourceSetting {
  std::string name;
  std::string location;
  std::vector<Digest> roots;
  std::string token;  ///< For a server; may be empty.
  std::string key;    ///< The path of the key to publish there with; may be empty.
  int grace_days = 0;
  /// As in RegistryAddress.
  std::vector<Digest> more;
  /// Its host was named by --trusted-host.
  bool trusted = false;
};

/// The refusal to give the name of `source` to another registry, whose hint begins with `advice`.
Error pinned_to_another(const SourceSetting& source, std::string_view advice);

/// The days of a grace, given as `what`; a usage Error if they are not a number within the bound.
int parse_grace(std::string_view what, std::string_view days);

/// settings.toml.
struct Settings {
  std::vector<SourceSetting> sources;  ///< In the order that they are asked.

  /// By project, the ids of the only publishers' keys that will do.
  std::map<std::string, std::set<std::string>> pins;

  /// Empty settings if there is no such file.
  static Settings load(const Path& path);
  /// Loads, edits and saves them with other writers kept out, and returns the result.
  static Settings change(const Path& path, const std::function<void(Settings&)>& edit);
  /// Changes only the lines that differ. A new file, or one that gains a token or a password, is
  /// for its owner alone.
  void save(const Path& path) const;
};

}  // namespace tfget::inline config
