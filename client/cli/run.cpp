#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/env/preloads.hpp"
#include "client/env/scripts.hpp"
#include "client/prefix/arrange.hpp"
#include "client/session/target.hpp"
#include "schema/base/exec.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

struct RunOptions {
  Strings command;
  TargetOptions target;
};

/// Puts `folders` in front of what `variable` lists. On Windows PATH is the loader's too.
void add_folders(Command& command, const std::string& variable, const std::vector<Path>& folders) {
  Strings entries;
  for (const Path& folder : folders) {
    if (contains(folder.string(), path_list_separator)) {
      fail(ErrorKind::usage, "{} cannot go in {}, since its name holds `{}`", folder.string(),
           variable, path_list_separator);
    }
    entries.push_back(folder.native());
  }
  auto& value =
      command.environment.try_emplace(variable, environment_variable(variable)).first->second;
  if (value && !value->empty()) {
    entries.push_back(*value);
  }
  if (!folders.empty()) {
    value = join(entries, path_list_separator);
  }
}

Command in_environment(const Target& target, const RunOptions& options) {
  const Environment& environment = *target.environment();
  Command command{options.command, {{"PYTHONHOME", std::nullopt}}};
  add_folders(command, library_path_variable, runtime_folders(environment));
  if (interpreter_in(target.root()).parent_path() == target.root()) {
    add_folders(command, "PATH", {target.root()});  // As in a conda environment on Windows.
  }
  add_folders(command, "PATH", {environment.layout().folder(Scheme::scripts)});
  if (environment.python().is_virtual) {
    command.environment["VIRTUAL_ENV"] = target.root().native();
  }
  return command;
}

Command in_prefix(const Target& target, const RunOptions& options) {
  const Path& root = target.root();
  Command command{options.command};
  add_folders(command, "PATH", {root / "bin"});
  add_folders(command, "PKG_CONFIG_PATH", {root / "lib/pkgconfig"});
  add_folders(command, "CMAKE_PREFIX_PATH", {root});
  std::set<Path> folders;
  for (const PrefixPackage& package : target.prefix()->packages()) {
    if (package.is_library()) {
      folders.insert(normal_path(root / library_folder(package)));
    }
  }
  add_folders(command, library_path_variable, {folders.begin(), folders.end()});
  const std::string flags = environment_value("XLA_FLAGS");
  const std::string option = "--xla_gpu_cuda_data_dir=";
  for (const Path& folder : folders) {
    // XLA splits its flags at spaces.
    if (const Path data = folder / compiler_folder;
        is_folder(data) && !contains(flags, option) && !contains(data.string(), " ")) {
      command.environment["XLA_FLAGS"] = trim(fmt::format("{} {}{}", flags, option, data.string()));
    }
  }
  return command;
}

Report run(const Config& config, const RunOptions& options) {
  // The target is let go before the command starts, as that may be tfget itself.
  Command command = (options.target.prefix.empty() ? in_environment : in_prefix)(
      Target(config, options.target, Target::Access::check), options);
  // The user's own program keeps the user's own logins, such as those for its data.
  command.owns_secret = [](std::string_view /*name*/, std::string_view /*value*/) { return true; };
  become(command);
}

}  // namespace

void add_run_command(Subcommand& top) {
  const auto options = std::make_shared<RunOptions>();
  top.command("run",
              "Run a command in an environment, with its programs and CUDA libraries on the search "
              "paths",
              run, options)
      .with(options->target)
      .with(declare_prefix, options->target.prefix)
      .rest("COMMAND", options->command, "The program to run, followed by its arguments");
}

}  // namespace tfget::inline cli
