#include "client/cli/options.hpp"
#include "client/cli/pip_options.hpp"

namespace tfget::inline cli {
namespace {

void declare_gpus(Subcommand& command, HostOptions& options) {
  command.value(
      "--gpu", options.gpus, "CC,...",
      "Assume GPUs with these compute capabilities, such as 6.1; by default the detected ones");
  command.value("--driver", options.driver, "VERSION",
                "Assume this version of the NVIDIA driver; by default the detected one");
}

}  // namespace

void declare(Subcommand& top, GlobalOptions& options) {
  top.flag("--json", options.json, "Print the result, or the error, as one JSON document");
  top.flag("-q,--quiet", options.quiet, "Hide progress bars and notes, but not warnings");
  top.flag("-v,--verbose", options.verbose,
           "Also show each network request, child process and use of the cache");
  top.value("--registry", options.registry, "LOCATION",
            "Use the registry at this directory or URL; by default the ones added with `tfget "
            "source add`");
  top.values(
      "--root", options.roots, "ROOT",
      "Trust the registry whose signing keys have this fingerprint or this root.json; may repeat");
  top.value(
      "--grace", options.grace, "DAYS",
      "Accept a registry's signed metadata for this many days after it expires; by default 0");
  top.value(
      "--token", options.token, "TOKEN",
      "The access token for the registry's server; by default TFGET_TOKEN, or else the saved one");
  top.values("--trusted-host", options.trusted_hosts, "HOST[:PORT]",
             "Allow plain HTTP, or an unverified certificate, for this server; may repeat");
  top.value("-i,--index-url,--default-index", options.index_url, "URL",
            "The Python package index to use; by default the one that pip would use");
  top.values("--extra-index-url", options.extra_index_urls, "URL",
             "Also use this Python package index; may repeat");
  top.values("-f,--find-links", options.find_links, "PATH|URL",
             "Also look for packages in this directory or on this page of links; may repeat");
  top.values("--index-for", options.index_for, "NAME=URL",
             "Take the project NAME only from the index at URL; may repeat");
  top.flag("--no-index", options.no_index, "Do not use any Python package index");
  top.value("--cache-dir", options.cache_directory, "DIR",
            "Keep the cache in DIR/tfget; by default it is in your user's cache directory");
  declare_pips_general(top);
}

void declare(Subcommand& command, TargetOptions& options) {
  command.value("--env", options.env, "DIR",
                "The virtual environment to use; by default the active one, or else .venv");
  command.value("-p,--python", options.python, "EXE",
                "Use this interpreter's environment; with --env, create that with this interpreter "
                "or version");
}

void declare_places(Subcommand& command, TargetOptions& options) {
  command.flag("--system", options.system,
               "Use the first Python on PATH that is not in a virtual environment");
  command.value(
      "-t,--target", options.directory, "DIR",
      "Use a plain directory of packages instead of an environment, as pip's --target does");
}

void declare_projects(Subcommand& command, ChoiceOptions& options) {
  command.values("-e,--editable", options.editables, "DIR",
                 "Install a project's directory or git+ URL in editable mode; may repeat");
  command.flag("--only-deps,--no-install-project", options.only_dependencies,
               "Take only the dependencies of local projects, and not the projects themselves");
  declare_pips_limits(command);
}

void declare(Subcommand& command, HostOptions& options) {
  command.values("--host", options.files, "FILE|DIR",
                 "Choose for the machine in this output of `tfget host --json` instead of this "
                 "one; repeat to find builds that fit them all");
  declare_gpus(command, options);
}

void declare_each(Subcommand& command, HostOptions& options) {
  command.values("--host", options.files, "FILE|DIR",
                 "Choose for the machine in this output of `tfget host --json` instead of this "
                 "one; repeat to choose for each of several");
  declare_gpus(command, options);
}

void declare_files(Subcommand& command, ChoiceOptions& options) {
  command.values("-r,--requirement,--requirements", options.requirement_files, "FILE",
                 "Read requirements from a requirements file, lock file, pyproject.toml or "
                 "environment.yml; may repeat");
  command.values("-c,--constraint,--constraints", options.constraint_files, "FILE",
                 "Limit versions with this constraints file; may repeat");
  command.values("--extra", options.extras, "NAME",
                 "Include this extra of the lock file or pyproject.toml; may repeat");
  command.values("--group", options.groups, "NAME",
                 "Include this dependency group of the lock file or pyproject.toml; may repeat");
  command.flag("--no-dev", options.without_dev, "Leave out the lock file's `dev` dependency group");
  command.flag("--no-default-groups", options.without_default_groups,
               "Leave out the lock file's default dependency groups");
}

void declare(Subcommand& command, ChoiceOptions& options) {
  command.value("--device", options.device, "auto|gpu|cpu",
                "The device to run on; by default auto, which is the GPU if the package's name "
                "asks for one or if there is both a GPU and a CUDA build");
  command.value(
      "--build", options.build, "SHA256",
      "Take the build whose SHA-256 digest starts with these digits, even if it is yanked");
  command.value("--sha256", options.sha256, "DIGEST",
                "The SHA-256 digest that the file or URL given as SPEC must have");
  command.value("--exclude-newer", options.exclude_newer, "DATE",
                "Ignore files that were published after this date, such as 2024-01-31");
  command.values("--ignore", options.ignored, "CAUSE",
                 "Accept builds despite this kind of incompatibility, such as isa (CPU "
                 "instructions) or library; may repeat");
  command.flag("--require-signed", options.require_signed,
               "Refuse any file that does not come signed from a registry or a mirror");
  command.flag("--pre", options.prereleases, "Allow pre-release versions");
  command.flag("--no-deps,--no-dependencies", options.no_dependencies,
               "Leave out the packages' dependencies");
  command.values("--runtime", options.runtime_files, "FILE",
                 "Take CUDA, cuDNN or similar libraries from this archive or URL; may repeat");
  command.flag("--no-runtime", options.no_runtime,
               "Do not add CUDA libraries or a Python interpreter that the machine lacks");
}

void declare_layout(Subcommand& command, std::string& layout) {
  command.value(
      "--layout", layout, "NAME",
      "Arrange a C library in --prefix for a .NET binding: tensorflowsharp or tensorflow-net");
}

void declare_symbols(Subcommand& command, Strings& symbols) {
  command.values("--require-symbol", symbols, "NAME",
                 "A symbol that the C library must export, such as TF_Version or "
                 "tensorflow::NewSession; may repeat");
}

void declare_prefix(Subcommand& command, std::string& folder) {
  command.value("--prefix", folder, "DIR",
                "Use this directory of C libraries instead of a Python environment");
}

}  // namespace tfget::inline cli
