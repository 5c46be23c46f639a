#pragma once

#include <string>
#include <string_view>

#include "schema/base/json.hpp"

// TOML by way of Json, whose views name the field in every error.

namespace tfget::inline config {

/// Dates and times become RFC 3339 strings. `what` names the document in errors.
Json parse_toml(std::string_view text, std::string_view what);

/// To call before toml++, which recurses once for each part of a dotted key.
void check_dotted_keys(std::string_view text, std::string_view what);
/// Each from its `#` to the end of its line, as a part of `text`.
std::vector<std::string_view> toml_comments(std::string_view text);

/// A value on one line. It may hold no null and no fraction.
std::string toml_value(const JsonView& value);

}  // namespace tfget::inline config
