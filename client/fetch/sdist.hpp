#pragma once

#include <string>

#include "client/host/python.hpp"
#include "client/sources/sources.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline fetch {

/// Builds wheels from source archives with the target Python's pip. It does so in an environment
/// of its own, so that a build can neither see nor change the user's.
class SdistBuilder {
 public:
  SdistBuilder(Path folder, Reporter& reporter)
      : m_folder(std::move(folder)), m_reporter(&reporter) {}

  /// Leaves one wheel in `output`, a folder that must not exist. pip takes what the build needs
  /// from `sources`, by their rules, and learns none of their secrets.
  void build(const Path& archive, const std::string& filename, const Python& python,
             Sources& sources, const Path& output) const;

 private:
  Path m_folder;
  Reporter* m_reporter;
};

}  // namespace tfget::inline fetch
