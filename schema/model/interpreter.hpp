#pragma once

#include <string>
#include <string_view>

#include "schema/model/numeric_version.hpp"

namespace tfget::inline model {

/// The name of every artifact that holds Python itself.
inline constexpr std::string_view interpreter_name = "interpreter-python";
/// The one folder of a standalone CPython's archive.
inline constexpr std::string_view standalone_folder = "python/";

/// The ABI of an ordinary CPython on `os`, such as "cp36m".
inline std::string usual_abi(const NumericVersion& version, std::string_view os) {
  const bool wide = version[0] == 2 && os == "linux";
  return "cp" + std::to_string(version[0]) + std::to_string(version[1]) +
         (version < NumericVersion(3, 8) ? "m" : "") + (wide ? "u" : "");
}

}  // namespace tfget::inline model
