#include "client/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "client/cli/pip_options.hpp"
#include "client/config/version.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/spelling.hpp"

namespace tfget::inline cli {

namespace {

/// CLI11 would take "[a,b]" for two values, so it is given with a mark in front.
constexpr std::string_view shield = "\x1f";

std::string shielded(const std::string& argument) {
  return argument.starts_with('[') || argument.starts_with(shield) ? std::string(shield) + argument
                                                                   : argument;
}

std::string as_typed(std::string_view value) {
  consume(value, shield);
  return std::string(value);
}

void describe(CLI::Option& option, const std::string& placeholder, Presence presence) {
  option.type_name(placeholder)->required(presence == required);
  // An unset shell variable must not turn `--env "$DIR"` into the default environment.
  option.check([](const std::string& value) { return value.empty() ? "its value is empty" : ""; });
}

CLI::Option* add_list(CLI::App& app, const std::string& name, Strings& into,
                      const std::string& help) {
  const auto take = [&into](const CLI::results_t& results) {
    into = mapped(results, as_typed);
    return true;
  };
  return app.add_option(name, take, help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->expected(1, CLI::detail::expected_max_vector_size);
}

Strings words_of(const CLI::App& app) {
  Strings words;
  for (const CLI::App* part = &app; part->get_parent() != nullptr; part = part->get_parent()) {
    words.insert(words.begin(), part->get_name());
  }
  return words;
}

CommandOutline outline_of(const CLI::App& app) {
  CommandOutline outline{words_of(app), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if ((option == app.get_help_ptr() && app.get_parent() != nullptr) ||
        option->get_group().empty()) {
      continue;
    }
    outline.options.push_back({split(option->get_name(false, true), ','),
                               option->get_expected_max() == 0 ? "" : option->get_type_name(),
                               option->get_description()});
    if (option->get_positional()) {
      const std::string name = option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
      outline.operands += (outline.operands.empty() ? "" : " ") +
                          (option->get_required() ? name : "[" + name + "]");
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    outline.commands.push_back(outline_of(*command));
  }
  return outline;
}

/// The last of the commands that were typed.
const CLI::App& innermost(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost(*app.get_subcommands().front());
}

/// "tfget registry init".
std::string typed_name(const CLI::App& app) {
  return app.get_parent() == nullptr ? app.get_name()
                                     : typed_name(*app.get_parent()) + " " + app.get_name();
}

std::string help_of(const CLI::App& app) {
  const std::string before = app.get_parent() == nullptr ? "" : typed_name(*app.get_parent());
  std::string text = std::string(trim(app.help(before))) + "\n\nExamples:\n";
  for (const auto& [purpose, command] : examples_of(words_of(app))) {
    text += fmt::format("  # {}\n  {}\n", purpose, command);
  }
  return text + (before.empty() ? "\n`tfget COMMAND --help` lists a command's own options.\n"
                                : "\n`tfget --help` lists the options that every command takes, "
                                  "such as --json and --registry.\n");
}

/// What was meant by the first argument that `app` has no place for.
std::string misspelling(const CLI::App& program, const CLI::App& app, std::string otherwise) {
  const Strings strays = program.remaining(true);
  if (strays.empty()) {
    return otherwise;
  }
  const CommandOutline outline = outline_of(app);
  if (!strays.front().starts_with('-')) {
    return spelling_hint(strays.front(), outline.command_names(), std::move(otherwise));
  }
  Strings names = outline.option_names();
  extend(names, outline_of(program).option_names());
  return spelling_hint(cut(strays.front(), "=").first, names, std::move(otherwise));
}

Action printing(std::string key, std::string text) {
  return [key = std::move(key), text = std::move(text)](const Config&) {
    return Report::of_text(key, text);
  };
}

}  // namespace

Subcommand Subcommand::group(const std::string& name, const std::string& help) {
  return {*m_app->add_subcommand(name, help)->group(m_heading)->require_subcommand(0, 1),
          *m_chosen};
}

Subcommand Subcommand::leaf(const std::string& name, const std::string& help, Action action) {
  CLI::App* app = m_app->add_subcommand(name, help)->group(m_heading);
  app->callback([chosen = m_chosen, action = std::move(action)] { chosen->action = action; });
  return {*app, *m_chosen};
}

Subcommand& Subcommand::value(const std::string& name, std::string& into,
                              const std::string& placeholder, const std::string& help,
                              Presence presence) {
  describe(*m_app->add_option_function<std::string>(
               name, [&into](const std::string& value) { into = as_typed(value); }, help),
           placeholder, presence);
  return *this;
}

Subcommand& Subcommand::values(const std::string& name, Strings& into,
                               const std::string& placeholder, const std::string& help,
                               Presence presence) {
  CLI::Option* option = add_list(*m_app, name, into, help);
  // A repeated option takes one value each time, so that a requirement may follow it.
  option->allow_extra_args(!name.starts_with('-') || placeholder.ends_with("..."));
  describe(*option, replace_all(placeholder, "...", ""), presence);
  return *this;
}

Subcommand& Subcommand::rest(const std::string& name, Strings& into, const std::string& help) {
  m_app->positionals_at_end();
  add_list(*m_app, name, into, help)->allow_extra_args()->type_name("")->required();
  return *this;
}

Subcommand& Subcommand::flag(const std::string& name, bool& into, const std::string& help) {
  m_app->add_flag_callback(name, [&into] { into = true; }, help);
  return *this;
}

Subcommand& Subcommand::as_in_pip(const std::string& names, const std::string& placeholder,
                                  const std::string& help) {
  const std::string name(cut(cut(names, "--").second, ",").first);
  const auto take = [chosen = m_chosen, name](const CLI::results_t& results) {
    const std::string value =
        join(mapped(results, as_typed), name.ends_with("binary") ? "," : "\n");
    // ":all:" sets aside what came before it, and these are not met in the order that they were
    // typed.
    auto& options = chosen->pip_options;
    options.emplace(contains(value, ":all:") ? options.begin() : options.end(), name, value);
    return true;
  };
  CLI::Option* option = placeholder.empty()
                            ? m_app->add_flag_callback(
                                  names, [take] { take({"1"}); }, help)
                            : m_app->add_option(names, take, help)
                                  ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                                  ->type_name(placeholder);
  if (help.empty()) {
    option->group("");
  }
  return *this;
}

CommandOutline Subcommand::outline() const {
  return outline_of(*m_app);
}

CommandLine::CommandLine(const std::string& description)
    : m_app(std::make_unique<CLI::App>(description, "tfget")) {
  m_app->set_version_flag("--version", std::string("tfget ") + program_version);
  m_app->allow_windows_style_options(false);  // A path may start with a slash.
  m_app->fallthrough()->require_subcommand(0, 1);
}

CommandLine::~CommandLine() = default;

ParsedCommand CommandLine::parse(Strings arguments) {
  std::ranges::reverse(arguments);
  std::ranges::transform(arguments, arguments.begin(), shielded);
  try {
    m_app->parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return {printing("help", help_of(innermost(*m_app)))};
  } catch (const CLI::CallForVersion& version) {
    return {printing("version", version.what())};
  } catch (const CLI::ParseError& error) {
    const CLI::App& app = innermost(*m_app);
    for (const std::string& stray : m_app->remaining(true)) {
      refuse_if_pips(std::string(cut(stray, "=").first), app.get_name());
    }
    throw Error(ErrorKind::usage, error.what(),
                misspelling(*m_app, app, fmt::format("see `{} --help`", typed_name(app))));
  }
  if (!m_chosen.action) {
    const CLI::App& app = innermost(*m_app);
    throw Error(ErrorKind::usage,
                fmt::format("`{}` needs a command: {}", typed_name(app),
                            join(outline_of(app).command_names(), ", ")),
                fmt::format("see `{} --help`", typed_name(app)));
  }
  return m_chosen;
}

}  // namespace tfget::inline cli
