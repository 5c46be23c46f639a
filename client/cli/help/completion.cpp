#include "client/cli/help/completion.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "embedded/tfget_bash.hpp"
#include "embedded/tfget_fish.hpp"
#include "embedded/tfget_ps1.hpp"
#include "embedded/tfget_zsh.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

using Offers = std::vector<std::pair<std::string, std::string>>;

Offers values_for(const std::string& placeholder) {
  Strings values = placeholder == "SPEC" ? known_projects() : Strings();
  if (contains(placeholder, "|")) {
    values = split(placeholder, '|');
  }
  return mapped(values, [](const std::string& value) { return std::pair(value, std::string()); });
}

/// Where the finished words have led.
struct Position {
  const CommandOutline* command;
  std::vector<OptionOutline> options;
  std::size_t operands = 0;
  /// The placeholder of the value that must come next.
  std::string awaited;

  void pass(const std::string& word) {
    if (!std::exchange(awaited, {}).empty()) {
      return;
    }
    if (const CommandOutline* inner = command->find(word)) {
      command = inner;
      options.insert(options.begin(), inner->options.begin(), inner->options.end());
    } else if (!word.starts_with('-')) {
      ++operands;
    } else if (const auto named = std::ranges::find_if(
                   options, [&](const auto& option) { return includes(option.names, word); });
               named != options.end()) {
      awaited = named->placeholder;
    }
  }

  Offers offers(bool wants_option) const {
    Offers found = values_for(awaited);
    if (!awaited.empty()) {
      return found;
    }
    Strings placeholders;
    for (const OptionOutline& option : options) {
      if (option.is_positional()) {
        placeholders.push_back(option.placeholder.empty() ? option.names.front()
                                                          : option.placeholder);
      } else if (wants_option) {
        found.emplace_back(option.names.back(), option.help);
      }
    }
    if (!wants_option && !placeholders.empty()) {
      return values_for(placeholders[std::min(operands, placeholders.size() - 1)]);
    }
    for (const CommandOutline& inner : command->commands) {
      found.emplace_back(inner.name(), inner.help);
    }
    return found;
  }
};

}  // namespace

std::string completions_for(const CommandOutline& program, const Strings& typed) {
  Position position{&program, program.options};
  for (std::size_t i = 0; i + 1 < typed.size(); ++i) {
    position.pass(typed[i]);
  }
  std::string_view start = typed.empty() ? std::string_view() : typed.back();
  consume(start, "=");
  std::string found;
  for (const auto& [word, help] : position.offers(start.starts_with('-'))) {
    if (word.starts_with(start)) {
      found += fmt::format("{}\t{}\n", word, help);
    }
  }
  return found;
}

std::string_view completion_script(const std::string& shell) {
  static const std::map<std::string, std::string_view> scripts = {
      {"bash", embedded::tfget_bash},
      {"fish", embedded::tfget_fish},
      {"powershell", embedded::tfget_ps1},
      {"zsh", embedded::tfget_zsh}};
  if (!scripts.contains(shell)) {
    throw Error(ErrorKind::usage,
                fmt::format("there are no completions for {}", quoted_input(shell)),
                "the shells are bash, zsh, fish and powershell");
  }
  return scripts.at(shell);
}

}  // namespace tfget::inline cli
