#include "client/cli/help/manual.hpp"

#include "embedded/tfget_1_in.hpp"

namespace tfget::inline cli {
namespace {

/// One line of text, which roff cannot take for a request.
std::string roff(std::string_view text) {
  return "\\&" +
         replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq") + "\n";
}

std::string roff_options(const CommandOutline& command) {
  std::string text;
  for (const OptionOutline& option : command.options) {
    text += ".TP\n.B\n" + roff(trim(join(option.names, ", ") + " " + option.placeholder)) +
            roff(option.help + ".");
  }
  return text;
}

std::string roff_examples(const CommandOutline& command) {
  std::string text;
  for (const auto& [purpose, line] : examples_of(command.words)) {
    text += ".PP\n" + roff(purpose + ":") + ".IP\n.EX\n" + roff(line) + ".EE\n";
  }
  return text;
}

std::string roff_commands(const CommandOutline& group) {
  std::string text;
  for (const CommandOutline& command : group.commands) {
    text += command.commands.empty()
                ? ".SS " +
                      roff(trim("tfget " + join(command.words, " ") + " " + command.operands)) +
                      roff(command.help + ".") + roff_options(command) + roff_examples(command)
                : roff_commands(command);
  }
  return text;
}

}  // namespace

std::string manual_of(const CommandOutline& program, std::string_view version) {
  std::string text = replace_all(embedded::tfget_1_in, "{version}", version);
  text = replace_all(text, "{options}\n", roff_options(program));
  text = replace_all(text, "{commands}\n", roff_commands(program));
  return replace_all(text, "{examples}\n",
                     roff_examples(program).substr(std::string_view(".PP\n").size()));
}

}  // namespace tfget::inline cli
