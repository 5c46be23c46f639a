#include "client/cli/pip_options.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

struct Lacking {
  std::string_view options;
  std::string_view advice;
};

constexpr auto lacking_options = std::to_array<Lacking>({
    {"--user", "install into an environment with --env DIR, or into a directory with --target DIR"},
    {"--platform --python-version --implementation --abi --python-platform",
     "describe the machine in a file that `tfget host --json` writes, and give it to --host"},
    {"-I --ignore-installed",
     "--reinstall replaces what is installed, and `tfget sync` removes the rest"},
    {"--ignore-requires-python", "--ignore python does that"},
    {"--upgrade-strategy",
     "-U upgrades what is named, as only-if-needed does; name the others too"},
    {"--reinstall-package -P --upgrade-package", "name that project alone, with --reinstall or -U"},
    {"--global-option --install-option --build-option",
     "give the backend its settings with -C KEY=VALUE"},
    {"--requirements-from-script", "put the script's dependencies in a file, and give that to -r"},
    {"--check-build-dependencies",
     "leave it out: what a build needs and lacks is always added for it"},
    {"--no-clean", "build in a directory of your own: unpack the source, and install that"},
    {"--isolated", "set PIP_CONFIG_FILE to the null device, and unset the PIP_ variables"},
    {"--log --debug", "-v shows each request and child process"},
    {"--refresh --refresh-package", "leave it out: an index's pages are read afresh on each run"},
    {"--offline", "--no-index with --find-links DIR, or a mirror, installs without the network"},
    {"--index", "--extra-index-url adds an index"},
    {"--index-strategy", "--index-for NAME=URL says which index a project comes from"},
    {"--torch-backend",
     "leave it out: torch's flavour is chosen for the GPU, or by --device and --gpu"},
    {"--all-extras", "name each with --extra"},
    {"--override --overrides", "pin the version with -c FILE, or install it with --no-deps"},
    {"--prerelease", "--pre allows pre-releases"},
    {"--exact", "`tfget sync` removes what is not asked for"},
    {"--no-build", "--only-binary :all: builds nothing"},
    {"--format", "--json prints JSON, and `tfget freeze` prints requirements"},
    {"--use-deprecated --no-use-pep517 --no-proxy-env", "leave it out"},
});

}  // namespace

void declare_pips_general(Subcommand& top) {
  top.as_in_pip(
      "--keyring-provider", "auto|disabled|subprocess",
      "Whether to ask the `keyring` program for an index's password; by default it is asked");
  for (const char* name : {"--timeout,--default-timeout", "--retries", "--proxy", "--cert",
                           "--client-cert", "--progress-bar", "--root-user-action",
                           "--exists-action", "--use-feature", "--resume-retries"}) {
    top.as_in_pip(name, "VALUE");
  }
  for (const char* name :
       {"--no-input", "--disable-pip-version-check", "--no-color", "--no-progress",
        "--no-warn-script-location", "--no-warn-conflicts", "--require-virtualenv"}) {
    top.as_in_pip(name, "");
  }
}

void declare_pips_limits(Subcommand& command) {
  command
      .as_in_pip("--only-binary", "NAME|:all:", "Use only wheels, never sdists, for these projects")
      .as_in_pip("--no-binary",
                 "NAME|:all:", "Build these projects from source instead of using their wheels")
      .as_in_pip("--no-build-isolation", "",
                 "Let a build from source use the packages in the environment")
      .as_in_pip("-C,--config-settings,--config-setting", "KEY=VALUE",
                 "A setting to pass to the build backend when building from source; may repeat")
      .as_in_pip("--build-constraint,--build-constraints", "FILE",
                 "Limit the versions of build dependencies with this constraints file")
      .as_in_pip("--require-hashes", "", "Refuse any requirement that has no --hash");
  for (const char* name : {"--uploaded-prior-to", "--only-final", "--all-releases"}) {
    command.as_in_pip(name, "VALUE");
  }
  for (const char* name : {"--prefer-binary", "--use-pep517", "--no-require-hashes"}) {
    command.as_in_pip(name, "");
  }
}

void refuse_if_pips(const std::string& option, const std::string& command) {
  for (const auto& [options, advice] : lacking_options) {
    if (includes(words(options), option) &&
        includes(Literals{"install", "sync", "lock", "uninstall", "list", "freeze", "show"},
                 command)) {
      throw Error(
          ErrorKind::usage,
          fmt::format("{} is an option of pip's or uv's that `tfget {}` lacks", option, command),
          std::string(advice));
    }
  }
}

}  // namespace tfget::inline cli
