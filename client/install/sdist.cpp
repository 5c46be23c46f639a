#include "client/install/sdist.hpp"

#include <algorithm>

#include "client/install/venv.hpp"
#include "registry/source/index_relay.hpp"
#include "schema/base/boot.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/system.hpp"
#include "schema/model/tag.hpp"

namespace tfget {
namespace {

constexpr int build_seconds = 2 * 3600;
constexpr int setup_seconds = 600;

using Variables = decltype(Command::environment);

/// `index` may be null.
Variables variables_for_index(const PythonIndex* index) {
  if (index == nullptr || index->indexes().empty()) {
    return {{"PIP_NO_INDEX", "1"}};
  }
  const std::vector<Url>& indexes = index->indexes();
  Strings extra;
  std::transform(indexes.begin() + 1, indexes.end(), std::back_inserter(extra),
                 std::mem_fn(&Url::str));
  return {{"PIP_NO_INDEX", "0"},
          {"PIP_INDEX_URL", indexes.front().str()},
          {"PIP_EXTRA_INDEX_URL", join(extra, " ")},
          {"PIP_TRUSTED_HOST", join(index->fetcher().settings().trusted_hosts, " ")}};
}

/// pip's own files are set aside: it would put their secrets on its children's command lines, and
/// send its requests for the relay to their proxy.
Variables variables_for_relay(const IndexRelay& relay) {
  const std::string spared =
      "127.0.0.1," + environment_variable("no_proxy").value_or(environment_value("NO_PROXY"));
  // A file is sent only once all of it has come and been checked.
  const std::string patience = std::to_string(build_seconds);
  return {{"PIP_CONFIG_FILE", on_windows ? "nul" : "/dev/null"},
          {"PIP_NO_INDEX", "0"},
          {"PIP_INDEX_URL", relay.url()},
          {"PIP_EXTRA_INDEX_URL", std::nullopt},
          {"PIP_FIND_LINKS", std::nullopt},
          {"PIP_PROXY", std::nullopt},
          {"PIP_TIMEOUT", patience},
          {"PIP_DEFAULT_TIMEOUT", patience},
          {"PIP_NO_CACHE_DIR", "0"},
          {"no_proxy", spared},
          {"NO_PROXY", spared}};
}

Command pip_command(const Python& builder, const Variables& indexes, const Strings& arguments,
                    int seconds) {
  Command command = builder.command(arguments);
  command.time_limit_seconds = seconds;
  command.owns_secret = names_a_proxy;
  command.environment = {{"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                         {"PIP_NO_INPUT", "1"},
                         {"PIP_USER", "0"},
                         {"PIP_TARGET", std::nullopt},
                         {"PIP_PREFIX", std::nullopt},
                         {"PIP_REQUIRE_HASHES", "0"},
                         {"PIP_REQUIRE_VIRTUALENV", "0"},
                         {"PYTHONPATH", std::nullopt},
                         {"PYTHONHOME", std::nullopt}};
  command.environment.insert(indexes.begin(), indexes.end());
  return command;
}

Python create_builder(const Path& folder, const Python& python) {
  if (python.bundled_wheels.empty()) {
    throw Error(ErrorKind::failure,
                fmt::format("{} came without pip, which is needed to build from source",
                            python.interpreter.path),
                "on Debian and Ubuntu, install python3-venv");
  }
  discard(folder);
  Python builder = create_venv(folder, python);
  Strings seed{(python.bundled_wheels.front() / "pip").string(), "install", "--no-index",
               "--ignore-installed"};
  for (const auto& wheel : python.bundled_wheels) {
    seed.push_back(wheel.string());
  }
  if (const auto result =
          run_process(pip_command(builder, variables_for_index(nullptr), seed, setup_seconds));
      !result.succeeded()) {
    throw Error(
        ErrorKind::failure,
        fmt::format("cannot set up pip for {}: it {}", python.interpreter.path, result.ending()),
        "", result.last_lines(5));
  }
  return builder;
}

Python prepare(const Path& folder, const Python& python, const Variables& indexes) {
  // Either mark says that the environment is whole, so there is none while pip changes it.
  const Path ready = folder / "ready";
  const Path seeded = folder / "seeded";
  const bool is_whole = (is_file(ready) || is_file(seeded)) && is_file(interpreter_in(folder));
  Python builder =
      is_whole ? Python::query(interpreter_in(folder)) : create_builder(folder, python);
  if (!is_file(ready)) {
    // The pip that came with an old Python cannot build today's archives. Where the index has no
    // newer one, it is still worth a try.
    discard(seeded);
    const ProcessResult upgrade = run_process(pip_command(
        builder, indexes, {"-m", "pip", "install", "--upgrade", "pip", "setuptools", "wheel"},
        setup_seconds));
    if (upgrade.signal.empty() && !upgrade.timed_out) {
      sync_file_system(folder);
      write_file(upgrade.succeeded() ? ready : seeded, "");
    }
  }
  return builder;
}

}  // namespace

void SdistBuilder::build(const Path& archive, const std::string& filename, const Python& python,
                         const PythonIndex* index, const Path& output) const {
  m_reporter->note(fmt::format("building {} from source", filename));
  const Path folder = m_folder / Digest::of(real_path(python.interpreter.path).string() +
                                            python.interpreter.version.str())
                                     .short_hex();
  const FileLock lock(folder.string() + ".lock");
  const auto readable = index != nullptr ? std::optional(index->for_builds()) : std::nullopt;
  std::optional<IndexRelay> relay;
  if (readable && IndexRelay::is_needed_for(*readable)) {
    relay.emplace(*readable, m_folder);
  }
  const Variables indexes =
      relay ? variables_for_relay(*relay) : variables_for_index(readable ? &*readable : nullptr);
  const Python builder = prepare(folder, python, indexes);
  if (relay) {
    relay->take_failure();  // The build is tried even if pip could not be upgraded.
  }

  const TempDir work(m_folder);
  link_or_copy(archive, work.path() / filename);
  Command command = pip_command(builder, indexes,
                                {"-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "--wheel-dir",
                                 "wheel", "./" + filename},
                                build_seconds);
  command.folder = work.path();
  const ProcessResult result = run_process(command);
  if (const auto failure = relay && !result.succeeded() ? relay->take_failure() : std::nullopt) {
    throw failure->within(fmt::format("cannot build {} from source", filename));
  }
  const auto built = list_folder(work.path() / "wheel");
  if (!result.succeeded() || built.size() != 1 ||
      !WheelName::try_parse(built.front().filename().string())) {
    throw Error(ErrorKind::failure,
                fmt::format("cannot build {} from source: pip {}", filename,
                            result.succeeded() ? "made no wheel" : result.ending()),
                "choose a version that has a wheel, or install what its build needs",
                result.last_lines(15));
  }
  File::open(built.front()).sync();  // No digest would show that a power cut had emptied it.
  make_directories(output.parent_path());
  discard(output);
  move_path(work.path() / "wheel", output);
}

}  // namespace tfget
