#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/base/text.hpp"
#include "schema/model/numeric_version.hpp"
#include "schema/model/version.hpp"

namespace tfget::inline model {

/// A compatibility tag, PYTHON-ABI-PLATFORM, where each part may list several values with dots.
/// A library archive is `none-none-PLATFORM`.
struct Tag {
  Strings pythons;
  Strings abis;
  Strings platforms;

  static std::optional<Tag> try_parse(std::string_view text);
  static Tag parse(std::string_view text);
  std::string str() const;

  bool needs_python() const { return pythons != Strings{"none"}; }
  bool is_pure() const { return platforms == Strings{"any"}; }
  bool operator==(const Tag&) const = default;
};

/// What one platform tag promises, in the words that a Host uses.
struct Platform {
  std::string
      os;  ///< "linux", "windows", "macos", "any", or the tag itself if it is none of these.
  std::string arch;  ///< As `normal_arch` gives it; empty for "any".
  std::string libc;  ///< "glibc" or "musl"; empty if the tag names none.
  std::optional<NumericVersion> libc_version;

  static Platform parse(std::string_view tag);
};

/// One spelling for each machine: "x86_64", "x86", "aarch64", and others unchanged.
std::string normal_arch(std::string_view name);

/// The interpreter, as far as tags care.
struct PythonAbi {
  NumericVersion version;
  /// "cp36m", "cp27mu", "cp313t", "pypy39_pp73". Empty stands for any usual CPython of `version`.
  std::string abi;
};

/// How closely the tag's Python and ABI parts suit an interpreter: lower is more specific, and
/// nothing means that it cannot use the wheel.
std::optional<int> python_distance(const Tag& tag, const PythonAbi& python);

/// NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM[-VARIANT].whl
struct WheelName {
  std::string name;  ///< In normal form.
  Version version;
  std::string build;
  Tag tag;
  std::string variant;

  static std::optional<WheelName> try_parse(std::string_view filename);
  /// The file name, spelled as the wheel specification asks.
  std::string str() const;
};

}  // namespace tfget::inline model
