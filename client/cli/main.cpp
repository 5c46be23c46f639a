
#include "client/cli/cache/commands.hpp"
#include "client/cli/colour.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/help/completion.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/cli/terminal.hpp"
#include "client/cli/trust/commands.hpp"
#include "client/host/probe.hpp"
#include "client/prefix/smoke_child.hpp"
#include "client/session/config.hpp"
#include "registry/server/core/inspection.hpp"
#include "schema/base/conceal.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

void add_commands(Subcommand& top) {
  const auto add_under = [&](const char* heading,
                             std::initializer_list<void (*)(Subcommand&)> adders) {
    top.set_heading(heading);
    for (const auto add : adders) {
      add(top);
    }
  };
  add_under("Commands for your environments",
            {add_install_command, add_verify_command, add_package_commands, add_inventory_commands,
             add_run_command, add_doctor_command, add_lock_command});
  add_under("Commands for finding a build that fits",
            {add_search_command, add_resolve_command, add_host_commands, add_recipe_command});
  add_under("Commands for a member of a team",
            {add_join_command, add_source_commands, add_index_command, add_request_command,
             add_publish_command, add_yank_command});
  add_under("Commands for an administrator",
            {add_registry_commands, add_fleet_command, add_enrol_command, add_mirror_commands});
  add_under("Commands for tfget itself", {add_cache_commands, add_help_commands});
}

Report run(const Strings& arguments, Terminal& terminal) {
  CommandLine command_line(
      "Installs the prebuilt machine-learning packages that will run on this machine, and tests "
      "that they do.");
  Subcommand top = command_line.top();
  GlobalOptions options;
  declare(top, options);
  add_commands(top);
  if (!arguments.empty() && arguments.front() == completion_command) {
    write_to(Stream::output,
             completions_for(top.outline(), {arguments.begin() + 1, arguments.end()}));
    exit_at_once(0);
  }
  auto [action, pip_options] = command_line.parse(arguments);
  options.pip_options = std::move(pip_options);
  if (options.quiet && options.verbose) {
    fail(ErrorKind::usage, "give --quiet or --verbose, not both");
  }
  terminal.set_quiet(options.quiet);
  if (includes(options.pip_options, std::pair<std::string, std::string>("progress-bar", "off")) ||
      includes(arguments, "--no-progress")) {
    terminal.set_plain();
  }
  if (options.verbose) {
    terminal.show_trace();
  }
  return action(Config(options, arguments, terminal));
}

int main_with(const Strings& arguments) {
  if (!arguments.empty() && arguments.front() == probe_command) {
    write_to(Stream::output, answer_probe({arguments.begin() + 1, arguments.end()}));
    exit_at_once(0);  // A driver's own exit handlers may hang.
  }
  if (!arguments.empty() && arguments.front() == library_test_command) {
    return run_library_test({arguments.begin() + 1, arguments.end()});
  }
  economise_memory();
  if (!arguments.empty() && arguments.front() == inspection_command) {
    return run_inspection({arguments.begin() + 1, arguments.end()});
  }
  catch_interrupts();
  // Read before parsing, so that a mistake in the arguments is reported as JSON too.
  const bool as_json = includes(arguments, "--json");
  Terminal terminal;
  Report report;
  Stream stream = Stream::errors;
  try {
    report = run(arguments, terminal);
    stream = Stream::output;
  } catch (const Error& error) {
    report = error_report(error);
  } catch (const std::exception& error) {
    report = error_report(Error(ErrorKind::failure, error.what()));
  }
  terminal.clear_progress();
  std::string text;
  for (const auto& line : report.lines) {
    text += line_for(stream, line);
  }
  if (as_json) {
    text = report.json.pretty();
  }
  // An error may quote the arguments.
  const bool written = write_to(as_json ? Stream::output : stream,
                                stream == Stream::errors ? without_secrets(text) : text);
  finish_piped_log(arguments);
  return written || report.exit_code != 0 ? report.exit_code : static_cast<int>(ErrorKind::failure);
}

}  // namespace
}  // namespace tfget::inline cli

int main(int argc, char** argv) try {
  const tfget::Strings arguments = tfget::own_arguments(argc, argv);
  tfget::conceal_own_secrets(argc, argv);
  return tfget::main_with(arguments);
} catch (...) {
  return static_cast<int>(tfget::ErrorKind::failure);
}
