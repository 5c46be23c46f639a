#include "client/cli/help/outline.hpp"

#include "embedded/examples_txt.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {

const CommandOutline* CommandOutline::find(std::string_view word) const {
  return find_by(commands, word, &CommandOutline::name);
}

Strings CommandOutline::command_names() const {
  return mapped(commands, &CommandOutline::name);
}

Strings CommandOutline::option_names() const {
  Strings names;
  for (const OptionOutline& option : options) {
    if (!option.is_positional()) {
      names.push_back(option.names.back());
    }
  }
  return names;
}

// Each is a line "PURPOSE: COMMAND". Those before the first empty line are the program's own.
std::vector<Example> examples_of(const Strings& words) {
  const auto [own, others] = cut(embedded::examples_txt, "\n\n");
  const std::string start = "tfget " + join(words, " ") + " ";
  std::vector<Example> examples;
  for (const std::string& line : lines(words.empty() ? own : others)) {
    const auto [purpose, command] = cut(line, ": ");
    if (words.empty() || (std::string(command) + " ").starts_with(start)) {
      examples.push_back({std::string(purpose), std::string(command)});
    }
  }
  return examples;
}

}  // namespace tfget::inline cli
