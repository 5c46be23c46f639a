#include "client/env/name_lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace tfget::inline env {

std::string some_of(const Strings& names, std::size_t most) {
  // Two such lists fit in one message.
  constexpr std::size_t room = 142;
  const auto first = std::span(names).first(std::min(most, names.size()));
  return join_briefly(names, std::min(room, join(first, ", ").size()));
}

Strings first_lines(Strings all, std::size_t most) {
  if (const std::size_t count = all.size(); count > most) {
    all.resize(most);
    all.push_back(fmt::format("and {} more", count - most));
  }
  return all;
}

void warn_of_files(std::string_view start, const Strings& paths, Reporter& reporter) {
  const std::size_t shown = std::min<std::size_t>(paths.size(), 10);
  for (std::size_t index = 0; index < shown; ++index) {
    reporter.warn(std::string(start) + paths[index]);
  }
  if (shown < paths.size()) {
    reporter.warn(std::string(start) + count_of(paths.size() - shown, "more file"));
  }
}

}  // namespace tfget::inline env
