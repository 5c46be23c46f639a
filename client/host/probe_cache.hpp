#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/base/file.hpp"
#include "schema/base/json.hpp"

namespace tfget::inline host {

/// Answers about this machine that are slow to get. Each holds until the machine restarts, or this
/// program or one of the files and folders that the answer rests on changes.
class ProbeCache {
 public:
  /// Remembers nothing.
  ProbeCache() = default;
  explicit ProbeCache(Path folder) : m_folder(std::move(folder)) {}

  std::optional<Json> recall(const std::string& question) const;
  /// A failure only costs time later, and is not reported.
  void keep(const std::string& question, const Json& answer,
            const std::vector<Path>& rests_on) const;

 private:
  Path path_for(const std::string& question) const;

  Path m_folder;
};

}  // namespace tfget::inline host
