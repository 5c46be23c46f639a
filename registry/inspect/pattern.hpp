#pragma once

#include <string_view>

#include "schema/base/text.hpp"

namespace tfget::inline inspect {

/// Whether `text` fits any of `patterns`, in which `*` stands for any run of characters.
bool matches_any(const Strings& patterns, std::string_view text);
/// Whether a pattern matches `path` from the start of one of its segments to its end.
bool path_matches_any(const Strings& patterns, std::string_view path);

/// Whether the path lies in a folder of tests or examples.
bool is_sample_path(std::string_view path);

/// The first place from `from` on where `word` stands with no letter, digit or `_` beside it.
std::size_t find_word(std::string_view text, std::string_view word, std::size_t from = 0);

}  // namespace tfget::inline inspect
