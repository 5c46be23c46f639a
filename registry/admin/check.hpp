#pragma once

#include "registry/publish/registry.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline admin {

struct CheckResult {
  std::size_t projects = 0;
  std::size_t blobs = 0;
  std::uint64_t bytes = 0;
  /// What `registry renew` mends, what publishing again mends, and what only a backup does.
  Strings index_problems;
  Strings blob_problems;
  Strings catalog_problems;
  /// What `registry gc` mends.
  Strings deleted_problems;
};

/// Whether the catalogue, the signed files and the blobs agree. It changes nothing, and holds up
/// writers only while it reads the signed files.
CheckResult check_registry(Registry& registry, Reporter& reporter, Time now);

}  // namespace tfget::inline admin
