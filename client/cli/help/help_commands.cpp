#include "client/cli/commands.hpp"
#include "client/cli/help/completion.hpp"
#include "client/cli/help/manual.hpp"
#include "client/config/version.hpp"

namespace tfget::inline cli {
namespace {

Report print_completions(const Config& /*config*/, const std::string& shell) {
  return Report::of_text("text", completion_script(shell));
}

Report print_manual(const Config& /*config*/, const Subcommand& top) {
  return Report::of_text("text", manual_of(top.outline(), program_version));
}

}  // namespace

void add_help_commands(Subcommand& top) {
  const auto shell = std::make_shared<std::string>();
  top.command("completions", "Print the script with which a shell completes tfget's commands",
              print_completions, shell)
      .value("SHELL", *shell, "bash|zsh|fish|powershell", "The shell", required);
  top.command("manual", "Print the man page", print_manual, std::make_shared<Subcommand>(top));
}

}  // namespace tfget::inline cli
