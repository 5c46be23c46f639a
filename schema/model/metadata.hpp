#pragma once

#include <map>
#include <string>
#include <string_view>

#include "schema/base/text.hpp"
#include "schema/model/version.hpp"

namespace tfget::inline model {

/// The "Key: value" block at the top of METADATA, PKG-INFO and WHEEL. Keys are lower case.
using Headers = std::map<std::string, Strings, std::less<>>;
Headers parse_headers(std::string_view text);
/// The first value of `key`, or an empty string.
std::string first_header(const Headers& headers, std::string_view key);

/// What resolving needs from a distribution's core metadata.
struct Metadata {
  std::string name;  ///< In normal form.
  Version version;
  std::string requires_python;
  Strings requires_dist;
  std::string licence;  ///< Its name; empty if there is none, or only its whole text.

  static Metadata parse(std::string_view text);
  std::string title() const { return name + " " + version.str(); }
};

}  // namespace tfget::inline model
