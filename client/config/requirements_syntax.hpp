#pragma once

#include <string>
#include <vector>

#include "schema/base/text.hpp"

// The grammar of pip's requirements files. Pure but for ${VARIABLE}.

namespace tfget::inline config {

struct LogicalLine {
  std::string text;
  std::size_t number = 0;
};
/// Each line with its continuations, and without its comment.
std::vector<LogicalLine> logical_lines(std::string_view text);
/// pip's ${NAME}, which keeps passwords out of the file.
std::string with_variables(std::string_view line);

struct LineOption {
  /// The long option in full, without its dashes.
  std::string name;
  std::string value;
};
struct RequirementsLine {
  /// Empty if the line has only options.
  std::string spec;
  std::vector<LineOption> options;
  /// The words that belong to no option.
  Strings stray;

  /// A usage Error for an option that pip does not know, or for another tool's listing.
  static RequirementsLine parse(std::string_view line);
};

}  // namespace tfget::inline config
