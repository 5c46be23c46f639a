#include "client/cli/options.hpp"
#include "client/cli/pip_options.hpp"

namespace tfget::inline cli {
namespace {

void declare_gpus(Subcommand& command, HostOptions& options) {
  command.value("--gpu", options.gpus, "CC,...",
                "Choose for GPUs of these compute capabilities, such as 6.1");
  command.value("--driver", options.driver, "VERSION", "Choose for this NVIDIA driver");
}

}  // namespace

void declare(Subcommand& top, GlobalOptions& options) {
  top.flag("--json", options.json, "Print one JSON document, errors too");
  top.flag("-q,--quiet", options.quiet, "Show no progress");
  top.flag("-v,--verbose", options.verbose,
           "Also show each request, child process and use of the cache");
  top.value("--registry", options.registry, "LOCATION",
            "Use this registry, a folder or a URL, instead of the configured ones");
  top.values("--root", options.roots, "ROOT",
             "The registry's root.json or its fingerprint; may repeat");
  top.value("--grace", options.grace, "DAYS",
            "Accept a registry's metadata for this long after it has expired");
  top.value("--token", options.token, "TOKEN",
            "For the registry server that is named, or else the only one that is configured or in "
            "the receipts");
  top.values("--trusted-host", options.trusted_hosts, "HOST[:PORT]",
             "Allow plain HTTP, or any certificate, for this host; may repeat");
  top.value("-i,--index-url,--default-index", options.index_url, "URL",
            "Use this Python index instead of pip's");
  top.values("--extra-index-url", options.extra_index_urls, "URL",
             "Use this Python index too; may repeat");
  top.values("-f,--find-links", options.find_links, "PATH|URL",
             "Use the files in this directory or on this page too; may repeat");
  top.values("--index-for", options.index_for, "NAME=URL",
             "Take this project only from this one of the indexes; may repeat");
  top.flag("--no-index", options.no_index, "Use no Python index");
  top.value("--cache-dir", options.cache_directory, "DIR", "Keep the cache in DIR/tfget");
  declare_pips_general(top);
}

void declare(Subcommand& command, TargetOptions& options) {
  command.value("--env", options.env, "DIR",
                "The virtual environment; by default the active one, or else .venv");
  command.value(
      "-p,--python", options.python, "EXE",
      "This interpreter's own environment; with --env, the interpreter or version to make it with");
}

void declare_places(Subcommand& command, TargetOptions& options) {
  command.flag("--system", options.system,
               "The first Python on PATH that is in no virtual environment");
  command.value("-t,--target", options.directory, "DIR", "A plain directory, for PYTHONPATH");
}

void declare_projects(Subcommand& command, ChoiceOptions& options) {
  command.values(
      "-e,--editable", options.editables, "DIR",
      "Link to a project's directory or git+ URL, so that its edits take effect; may repeat");
  command.flag("--only-deps,--no-install-project", options.only_dependencies,
               "Leave out the projects in directories, but not what they need");
  declare_pips_limits(command);
}

void declare(Subcommand& command, HostOptions& options) {
  command.values("--host", options.files, "FILE|DIR",
                 "Choose for the machine that `tfget host --json` described; repeat for one build "
                 "that fits them all");
  declare_gpus(command, options);
}

void declare_each(Subcommand& command, HostOptions& options) {
  command.values("--host", options.files, "FILE|DIR",
                 "Choose for the machine that `tfget host --json` described; repeat for several, "
                 "each with its own builds");
  declare_gpus(command, options);
}

void declare_files(Subcommand& command, ChoiceOptions& options) {
  command.values(
      "-r,--requirement,--requirements", options.requirement_files, "FILE",
      "Take what a requirements file, a lock, a pyproject.toml or an environment.yml lists");
  command.values("-c,--constraint,--constraints", options.constraint_files, "FILE",
                 "Limit versions as a constraints file says");
  command.values("--extra", options.extras, "NAME",
                 "Also take this extra of the lock or the pyproject.toml; may repeat");
  command.values("--group", options.groups, "NAME",
                 "Also take this dependency group of the lock or the pyproject.toml; may repeat");
  command.flag("--no-dev", options.without_dev, "Leave out the lock's group `dev`");
  command.flag("--no-default-groups", options.without_default_groups,
               "Take none of the lock's groups but those named");
}

void declare(Subcommand& command, ChoiceOptions& options) {
  command.value("--device", options.device, "auto|gpu|cpu",
                "The device to run on; auto wants the GPU if the name asks for one, or if there is "
                "one and a CUDA build");
  command.value("--build", options.build, "SHA256",
                "Take the build whose digest starts so, even if it is yanked");
  command.value("--sha256", options.sha256, "DIGEST", "What a file or URL must hash to");
  command.value("--exclude-newer", options.exclude_newer, "DATE",
                "Ignore what was published after this");
  command.values("--ignore", options.ignored, "CAUSE",
                 "Do not hold this cause against a build, such as isa or library; may repeat");
  command.flag("--require-signed", options.require_signed,
               "Refuse anything that no publisher has signed");
  command.flag("--pre", options.prereleases, "Allow pre-releases");
  command.flag("--no-deps,--no-dependencies", options.no_dependencies, "Leave dependencies out");
  command.values("--runtime", options.runtime_files, "FILE",
                 "Take CUDA, cuDNN or the like from this download or URL; may repeat");
  command.flag("--no-runtime", options.no_runtime,
               "Add no runtime or interpreter for what the host lacks");
}

void declare_layout(Subcommand& command, std::string& layout) {
  command.value(
      "--layout", layout, "NAME",
      "Place a library in --prefix as a binding loads it: tensorflowsharp or tensorflow-net");
}

void declare_symbols(Subcommand& command, Strings& symbols) {
  command.values(
      "--require-symbol", symbols, "NAME",
      "What a C library must export, such as TF_Version or tensorflow::NewSession; may repeat");
}

void declare_prefix(Subcommand& command, std::string& folder) {
  command.value("--prefix", folder, "DIR",
                "A folder of C libraries, in place of a Python environment");
}

}  // namespace tfget::inline cli
