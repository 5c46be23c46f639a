#include "schema/base/spelling.hpp"

#include <algorithm>
#include <numeric>

namespace tfget::inline base {
namespace {

/// The fewest letters to add, drop, change or swap with a neighbour.
std::size_t slips_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  std::vector<std::size_t> before = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] =
          std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string likely_meant(std::string_view typed, const Strings& names) {
  const std::string word = lower(typed);
  const std::size_t letters = word.size() - std::min(word.find_first_not_of('-'), word.size());
  std::size_t fewest = std::min<std::size_t>((letters + 1) / 4, 2) + 1;
  std::string best;
  for (const std::string& name : names) {
    if (name == typed || word.size() > name.size() + 2) {
      continue;
    }
    // The start of a name counts as the most slips that are allowed.
    const bool is_start = letters >= 3 && name.starts_with(word) && best.empty();
    if (const auto slips =
            std::min(slips_between(word, lower(name)), is_start ? fewest - 1 : fewest);
        slips < fewest) {
      fewest = slips;
      best = name;
    }
  }
  return best;
}

std::string spelling_hint(std::string_view typed, const Strings& names, std::string otherwise) {
  const std::string meant = likely_meant(typed, names);
  return meant.empty() ? std::move(otherwise) : "did you mean `" + meant + "`?";
}

}  // namespace tfget::inline base
