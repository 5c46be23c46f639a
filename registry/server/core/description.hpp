#pragma once

#include <string>

#include "schema/base/bytes.hpp"
#include "schema/model/build.hpp"

namespace tfget::inline server {

/// What a project's metadata says of it, as plain text.
struct Description {
  std::string summary;
  std::string text;

  static Description of_metadata(std::string_view metadata);
  /// Empty for anything but a wheel or a source archive, and for one that cannot be read.
  static Description of_file(const ByteSource& file, ArtifactKind kind);
  /// Whether both say the same, and more than a template would.
  bool is_same_as(const Description& other) const;
  /// Without the paragraphs that are only logos and badges.
  std::string readable_text() const;
};

}  // namespace tfget::inline server
