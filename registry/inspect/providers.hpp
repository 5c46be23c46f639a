#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/model/build.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline inspect {

/// A requirement that applies on a build's platform, always or under one of its extras.
struct Dependency {
  Requirement requirement;
  std::string extra;

  /// The least version that it allows.
  std::optional<NumericVersion> floor() const;
};

/// Tells which of a build's dependencies brings a library.
class Providers {
 public:
  explicit Providers(const Build& build);

  /// `run_path` is that of the binary which links the library. Null if no dependency brings it.
  const Dependency* of_library(std::string_view name, const Strings& run_path = {}) const;
  /// The dependency with this name, or with this name and an ending such as `-cu12`.
  const Dependency* named(std::string_view package) const;

 private:
  /// A wheel made for one Linux machine links that machine's libprotobuf, not the package's.
  bool m_portable;
  std::vector<Dependency> m_dependencies;  ///< Those that are always installed come first.
};

}  // namespace tfget::inline inspect
