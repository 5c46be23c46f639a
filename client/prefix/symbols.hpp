#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/base/file.hpp"
#include "schema/model/build.hpp"

namespace tfget::inline prefix {

/// The names that a program needs a library to export.
///
/// A mangled name must be there as it is. Any other matches the end of a qualified name, and a
/// class stands for its constructor. One that is the end of an entry point which the Build knows
/// of means that entry point: `NewSession` is `tensorflow::NewSession`, not some class's method.
class RequiredSymbols {
 public:
  RequiredSymbols() = default;
  /// A name of none of those forms is a usage Error.
  explicit RequiredSymbols(const Strings& names);

  /// Those that the Build shows to be missing, or none if it shows that all are there. Nothing if
  /// only its files can tell.
  std::optional<Strings> missing_by(const Build& build) const;
  /// Those that none of `libraries`, which are the files of `build`, exports.
  Strings missing_in(const Build& build, const std::vector<Path>& libraries) const;

 private:
  Strings m_names;
};

/// "it does not export NewSession".
std::string lack_text(const Strings& missing);

}  // namespace tfget::inline prefix
