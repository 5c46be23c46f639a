#include "registry/inspect/pattern.hpp"

#include <algorithm>

namespace tfget::inline inspect {

bool matches_any(const Strings& patterns, std::string_view text) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fits_pattern(text, pattern); });
}

bool path_matches_any(const Strings& patterns, std::string_view path) {
  for (; !path.empty(); path = cut(path, "/").second) {
    if (matches_any(patterns, path)) {
      return true;
    }
  }
  return false;
}

bool is_sample_path(std::string_view path) {
  static const Strings folders = {"test/*",      "tests/*",    "testing/*",  "testdata/*",
                                  "test_data/*", "fixtures/*", "examples/*", "samples/*"};
  return path_matches_any(folders, path);
}

std::size_t find_word(std::string_view text, std::string_view word, std::size_t from) {
  const auto joins = [&](std::size_t at) {
    return at < text.size() && (is_alnum(text[at]) || text[at] == '_');
  };
  auto at = text.find(word, from);
  while (at != std::string_view::npos && (joins(at - 1) || joins(at + word.size()))) {
    at = text.find(word, at + 1);
  }
  return at;
}

}  // namespace tfget::inline inspect
