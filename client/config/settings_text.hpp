#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

// Changes a TOML file where its meaning changes, and nowhere else. No comment is ever dropped.

namespace tfget::inline config {

/// What the sections `[[name]]` of a file say, and what they are to say.
struct SectionChange {
  std::string name;
  /// The key that tells one section from another.
  std::string id;
  /// One for each section in the file, in its order, spelt as `after` would spell it.
  std::vector<toml::table> before;
  std::vector<toml::table> after;
};

/// `text` must be valid TOML, but for bytes in its comments.
std::string with_sections_changed(std::string_view text, const SectionChange& change);

}  // namespace tfget::inline config
