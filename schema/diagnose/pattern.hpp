#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/base/text.hpp"

// Finding facts in text that has been through terminals, browsers and people's hands.

namespace tfget::inline diagnose {

/// One line of a paste or a log.
struct Line {
  std::string shown;  ///< As pasted, without colour codes or the space around it.
  /// For matching: no quotes, emphasis or leading bullet; ASCII punctuation; single spaces.
  std::string text;
  std::string low;  ///< `text` in lower case.

  bool has(std::string_view part) const { return contains(low, part); }
  bool has_any(Literals parts) const { return contains_any(low, parts); }
  /// What follows `label`, a remark in brackets and a colon, if the line starts with that label.
  std::optional<std::string_view> after_label(std::string_view label) const;
};

/// With no-break spaces made plain, and marks that have no width dropped.
std::string without_odd_spaces(std::string_view text);
/// Nothing if it is blank. Bytes that are not UTF-8 are replaced.
std::optional<Line> read_line(std::string_view raw);
/// The lines that are not blank.
std::vector<Line> read_lines(std::string_view text);
/// A fragment as `Line::low` would hold it.
std::string plain_fragment(std::string_view text);

using Captures = std::map<std::string, std::string>;

/// Literal text with holes, found anywhere in a line without regard to case or quotes. `{name}`
/// takes one word or path, `{name...}` takes all up to the next literal or the line's end, and
/// `{...}` skips the same. A literal that ends in a digit matches only a whole number.
class Pattern {
 public:
  explicit Pattern(std::string_view text);
  std::optional<Captures> find(const Line& line) const;
  /// A fragment that every line that fits must hold.
  const std::string& longest_literal() const;

 private:
  struct Step {
    std::string literal;
    std::string hole;  ///< The one that follows the literal; empty if none does.
    bool spans = false;
  };
  std::optional<Captures> match_at(const Line& line, std::size_t start) const;

  std::string m_leading_hole;
  std::vector<Step> m_steps;
};

}  // namespace tfget::inline diagnose
