#include "client/cli/commands.hpp"
#include "client/cli/help/completion.hpp"
#include "client/cli/help/manual.hpp"
#include "client/config/version.hpp"

namespace tfget {
namespace {

struct ShellChoice {
  std::string shell;
};

struct ManualSubject {
  std::function<CommandOutline()> outline;
};

Report print_completions(const Config& /*config*/, const ShellChoice& choice) {
  return Report::of_text("text", completion_script(choice.shell));
}

Report print_manual(const Config& /*config*/, const ManualSubject& subject) {
  return Report::of_text("text", manual_of(subject.outline(), program_version));
}

}  // namespace

void add_help_commands(Subcommand& top) {
  top.command("completions", "Print the script with which a shell completes tfget's commands",
              print_completions, [](Subcommand& command, ShellChoice& choice) {
                command.value("SHELL", choice.shell, "bash|zsh|fish|powershell", "The shell",
                              required);
              });
  top.command("manual", "Print the man page", print_manual,
              [&](Subcommand& /*command*/, ManualSubject& subject) {
                subject.outline = [top] { return top.outline(); };
              });
}

}  // namespace tfget
