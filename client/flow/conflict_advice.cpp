#include "client/flow/conflict_advice.hpp"

#include <algorithm>

#include "client/flow/suggest.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
namespace {

Path unused_beside(const Path& root) {
  for (int number = 2;; ++number) {
    if (Path other = fmt::format("{}-{}", root.string(), number); !stamp_of(other)) {
      return other;
    }
  }
}

}  // namespace

NoFit with_ways_out(const PlanConflict& conflict, const Config& config, const Strings& specs,
                    const Path& root) {
  const auto& [neither, only_incoming, only_other, both] = conflict.requests();
  const auto install = [&](std::initializer_list<Strings> parts) {
    Strings command = command_without(config, {"--env", "-r", "--requirement"}, specs);
    for (const Strings& part : parts) {
      std::ranges::copy_if(part, std::back_inserter(command), [&](const std::string& word) {
        return !word.starts_with("--no-") || !includes(command, word);
      });
    }
    return shell_command(command);
  };
  const Strings here{"--env", root.native()};
  const Strings elsewhere{"--env", unused_beside(root).native()};
  std::vector<Suggestion> suggestions;
  if (!both.empty()) {
    suggestions.push_back(
        {fmt::format("{} needs both; to install it alone, and then choose its dependencies",
                     both.front()),
         install({both, {"--no-deps", "--no-smoke"}, here})});
  } else if (!only_other.empty()) {
    suggestions.push_back({fmt::format("to leave out {}", conflict.incoming()),
                           install({only_other, neither, here})});
    suggestions.push_back(
        {fmt::format("to have {} in an environment of its own", conflict.incoming()),
         install({only_incoming, elsewhere})});
  } else {
    Strings again = command_without(config, {"--env"}, {});
    extend(again, elsewhere);
    suggestions.push_back(
        {fmt::format("to have {} in place of {}, run this and then install again",
                     conflict.incoming(), conflict.other()),
         shell_command({"tfget", "uninstall", conflict.other(), "--env", root.native()})});
    suggestions.push_back({"to keep both, each in its own environment", shell_command(again)});
  }
  return {conflict.as(ErrorKind::no_fit), {}, std::move(suggestions)};
}

}  // namespace tfget::inline flow
