#pragma once

#include "schema/base/text.hpp"

namespace tfget::inline cli {

struct OptionOutline {
  /// "-r" and "--requirement"; for a positional argument, its name in capitals.
  Strings names;
  /// Empty for a flag, and for most positional arguments.
  std::string placeholder;
  std::string help;

  bool is_positional() const { return !names.front().starts_with('-'); }
};

/// A command or a group of commands as plain data, for help, the manual and completion.
struct CommandOutline {
  /// As typed after `tfget`; none for the program itself.
  Strings words;
  std::string help;
  /// "[SPEC...]".
  std::string operands;
  std::vector<OptionOutline> options;
  std::vector<CommandOutline> commands;

  const std::string& name() const { return words.back(); }
  const CommandOutline* find(std::string_view word) const;
  Strings command_names() const;
  Strings option_names() const;
};

struct Example {
  std::string purpose;
  std::string command;
};
/// Those of the command that `words` name.
std::vector<Example> examples_of(const Strings& words);

}  // namespace tfget::inline cli
