#pragma once

#include <map>
#include <set>
#include <string>

#include "schema/base/json.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline prefix {

/// Where one file of a prefix comes from. At most one member is set.
struct PlacedFile {
  std::string from;     ///< Its path in the artifact.
  std::string link;     ///< The target of a symbolic link.
  std::string content;  ///< What tfget writes itself.

  bool operator==(const PlacedFile&) const = default;
};

/// By path from the prefix.
using PlacedFiles = std::map<std::string, PlacedFile>;

/// What installing one artifact did to a prefix. It is kept beside the receipt.
struct PrefixPlacement {
  PlacedFiles files;
  /// The folders that tfget made, and so may remove once they are empty.
  std::set<std::string> folders;

  // The rest is a library's; a runtime has none.
  std::string layout;
  /// The file that a program loads by path.
  std::string entry;
  /// The records of the runtimes that it uses.
  std::set<std::string> runtimes;

  static PrefixPlacement from_json(const JsonView& json);
  Json to_json() const;
};

}  // namespace tfget::inline prefix
