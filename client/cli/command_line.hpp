#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/cli/help/outline.hpp"
#include "client/session/config.hpp"
#include "schema/base/json.hpp"
#include "schema/base/text.hpp"

// A narrow face on CLI11, which keeps that large header in one source file.

namespace CLI {
class App;
}

namespace tfget::inline cli {

/// What a command has to say, in both forms.
struct Report {
  Json json;
  Strings lines;
  int exit_code = 0;

  /// One that shows `text`, which the JSON has under `key`.
  static Report of_text(std::string_view key, std::string_view text) {
    return {Json::object({{key, text}}), tfget::lines(text)};
  }
};

using Action = std::function<Report(const Config&)>;

enum class Presence { optional, required };
inline constexpr Presence required = Presence::required;

/// What parsing has found, beside the values that went into variables.
struct ParsedCommand {
  Action action;
  /// As GlobalOptions::pip_options.
  std::vector<std::pair<std::string, std::string>> pip_options;
};

/// One command or group of commands. Values are read into variables, which must outlive parsing.
class Subcommand {
 public:
  Subcommand(CLI::App& app, ParsedCommand& chosen) : m_app(&app), m_chosen(&chosen) {}

  /// Help lists the commands that are added from now on under this heading.
  void set_heading(std::string heading) { m_heading = std::move(heading); }
  Subcommand group(const std::string& name, const std::string& help);
  /// A command that calls `run(config, *options)`. Only one command runs, so several may share
  /// their options.
  template <class Options>
  Subcommand command(const std::string& name, const std::string& help,
                     Report (*run)(const Config&, const Options&),
                     std::shared_ptr<Options> options) {
    return leaf(name, help, [run, options = std::move(options)](const Config& config) {
      return run(config, *options);
    });
  }

  /// A `name` without dashes is positional.
  Subcommand& value(const std::string& name, std::string& into, const std::string& placeholder,
                    const std::string& help, Presence presence = Presence::optional);
  Subcommand& values(const std::string& name, Strings& into, const std::string& placeholder,
                     const std::string& help, Presence presence = Presence::optional);
  /// The first positional argument and all after it, options too.
  Subcommand& rest(const std::string& name, Strings& into, const std::string& help);
  Subcommand& flag(const std::string& name, bool& into, const std::string& help);
  /// An option that means what pip's setting of its first long name does. Without a `placeholder`
  /// it is a flag. Without `help` it is taken, but not listed.
  Subcommand& as_in_pip(const std::string& names, const std::string& placeholder,
                        const std::string& help = {});

  /// Options that several commands take, through the `declare` for their type, or through `add`.
  template <class Shared>
  Subcommand& with(Shared& shared) {
    declare(*this, shared);
    return *this;
  }
  template <class Declare, class Shared>
  Subcommand& with(Declare add, Shared& shared) {
    add(*this, shared);
    return *this;
  }

  CommandOutline outline() const;

 private:
  Subcommand leaf(const std::string& name, const std::string& help, Action action);

  CLI::App* m_app;
  ParsedCommand* m_chosen;
  std::string m_heading = "Commands";
};

class CommandLine {
 public:
  explicit CommandLine(const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  /// Its options may stand before or after any command.
  Subcommand top() { return {*m_app, m_chosen}; }
  /// What to do; for --help and --version, an action that prints them. Mistakes are usage Errors.
  ParsedCommand parse(Strings arguments);

 private:
  std::unique_ptr<CLI::App> m_app;
  ParsedCommand m_chosen;
};

}  // namespace tfget::inline cli
