#include "registry/inspect/isa/cpu_names.hpp"

#include <set>

#include "embedded/cpus_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline inspect {
namespace {

JsonView table() {
  static const Json json = Json::parse(embedded::cpus_json, "the table of CPUs");
  return json.view();
}

std::set<std::string> listed_words(std::string_view field) {
  return to_set(table()[field].strings());
}

/// Where a set's name starts in a word such as "libfooavx2", if anywhere.
std::size_t find_set_name(std::string_view word) {
  return std::min({word.find("avx"), word.find("ssse3"), word.find("sse3"), word.find("sse4")});
}

}  // namespace

Sets sets_of_march(std::string_view name) {
  Sets sets = 0;
  for (const auto& word : words(table()["march"][name].str_or())) {
    sets |= set_named(word) | sets_of_march(word);
  }
  return sets;
}

VariantName VariantName::parse(std::string_view name) {
  static const auto neutral = listed_words("neutral_words");
  static const auto newer = listed_words("variant_words");
  VariantName result;
  // The vector function ABI gives AVX, AVX2 and AVX-512 a letter each.
  result.for_newer_cpu =
      name.starts_with("_ZGVc") || name.starts_with("_ZGVd") || name.starts_with("_ZGVe");
  std::string previous;
  for (const std::string& word : words(lower(name), "/_-.+")) {
    const bool is_level = previous == "64" && (word == "v2" || word == "v3" || word == "v4");
    const bool ends_sse4 = previous.ends_with("sse4") && (word == "1" || word == "2");
    previous = word;
    if (neutral.contains(word) || ends_sse4) {
      continue;
    }
    const bool whole = is_level || newer.contains(word) || sets_of_march(word) != 0;
    const auto start = whole ? 0 : find_set_name(word);
    result.for_newer_cpu |= start != std::string::npos;
    result.stem += word.substr(0, start);
  }
  return result;
}

}  // namespace tfget::inline inspect
