#include "client/fetch/sdist.hpp"

#include <algorithm>

#include "client/env/venv.hpp"
#include "client/host/detect.hpp"
#include "client/sources/index_relay.hpp"
#include "registry/choose/select.hpp"
#include "schema/base/boot.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/system.hpp"
#include "schema/model/requirement.hpp"
#include "schema/model/tag.hpp"

namespace tfget::inline fetch {
namespace {

constexpr int build_seconds = 2 * 3600;
constexpr int setup_seconds = 600;

/// The files of `name` that a build with `python` may install.
std::vector<CandidatePtr> build_requirements(const std::string& name, const Python& python,
                                             Sources& sources) {
  const FileLimits& limits = sources.file_limits();
  std::vector<CandidatePtr> files = sources.list(name);
  for (const std::string& text : limits.build_constraints) {
    if (const Requirement limit = Requirement::parse(text);
        limit.name == name && limit.applies(python.markers)) {
      std::erase_if(files, [&](const CandidatePtr& candidate) {
        return !limit.specifiers.contains(candidate->build.version);
      });
    }
  }
  std::optional<Host> host;
  // pip goes by a file's name, so what only a registry's signed listing says is settled here.
  const auto is_unfit = [&](const Candidate& build) {
    host = host ? host : local_host_for(detect_host(), python);
    const std::set<Cause> ignored(lenient_causes.begin(), lenient_causes.end());
    return !build.listed->distrust.empty() || (build.file.yanked && build.is_curated()) ||
           judge_all(build.build, {*host}, Device::cpu, ignored).verdict() == Verdict::fails ||
           sources.absence_of(build).has_value();
  };
  std::erase_if(files, [&](const CandidatePtr& candidate) {
    return (candidate->is_sdist && limits.only_binary.is_on(name)) ||
           (limits.uploaded_prior_to && candidate->file.uploaded >= limits.uploaded_prior_to) ||
           (candidate->listed && is_unfit(*candidate));
  });
  return files;
}

/// pip is left no index but `relay`. Its own files are set aside: it would put their secrets on its
/// children's command lines, and send its requests for the relay to their proxy.
Command pip_command(const Python& builder, const IndexRelay& relay, const Strings& arguments,
                    int seconds) {
  const std::string spared =
      "127.0.0.1," + environment_variable("no_proxy").value_or(environment_value("NO_PROXY"));
  // A file is sent only once all of it has come and been checked.
  const std::string patience = std::to_string(build_seconds);
  Command command = builder.command(arguments);
  command.time_limit_seconds = seconds;
  command.owns_secret = names_a_proxy;
  command.environment = {{"PIP_CONFIG_FILE", on_windows ? "nul" : "/dev/null"},
                         {"PIP_INDEX_URL", relay.url()},
                         {"PIP_TIMEOUT", patience},
                         {"PIP_DEFAULT_TIMEOUT", patience},
                         // Either value turns the cache off, but an old pip takes 1 for its path.
                         {"PIP_NO_CACHE_DIR", "0"},
                         {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                         {"PIP_NO_INPUT", "1"},
                         {"no_proxy", spared},
                         {"NO_PROXY", spared}};
  for (const std::string& name : words(
           "PIP_BUILD_CONSTRAINT PIP_CONSTRAINT PIP_DRY_RUN PIP_EDITABLE PIP_EXTRA_INDEX_URL "
           "PIP_FIND_LINKS PIP_NO_DEPENDENCIES PIP_NO_DEPS PIP_NO_INDEX PIP_ONLY_BINARY PIP_PREFIX "
           "PIP_PROXY PIP_PYPI_URL PIP_PYTHON PIP_REQUIREMENT PIP_REQUIRE_HASHES "
           "PIP_REQUIRE_VIRTUALENV PIP_ROOT PIP_TARGET PIP_UPLOADED_PRIOR_TO PIP_USER PYTHONHOME "
           "PYTHONPATH")) {
    command.environment[name] = std::nullopt;
  }
  return command;
}

Python create_builder(const Path& folder, const Python& python, const IndexRelay& relay) {
  if (python.bundled_wheels.empty()) {
    throw Error(ErrorKind::failure,
                fmt::format("{} came without pip, which is needed to build from source",
                            python.interpreter.path),
                "on Debian and Ubuntu, install python3-venv");
  }
  discard(folder);
  Python builder = create_venv(folder, python);
  Strings seed{(python.bundled_wheels.front() / "pip").string(), "install", "--no-index",
               "--ignore-installed", "--no-compile"};
  for (const auto& wheel : python.bundled_wheels) {
    seed.push_back(wheel.string());
  }
  if (const auto result = run_process(pip_command(builder, relay, seed, setup_seconds));
      !result.succeeded()) {
    throw Error(
        ErrorKind::failure,
        fmt::format("cannot set up pip for {}: it {}", python.interpreter.path, result.ending()),
        "", result.last_lines(5));
  }
  return builder;
}

Python prepare(const Path& folder, const Python& python, const IndexRelay& relay) {
  // Either mark says that the environment is whole, so there is none while pip changes it.
  const Path ready = folder / "ready";
  const Path seeded = folder / "seeded";
  const bool is_whole = (is_file(ready) || is_file(seeded)) && is_file(interpreter_in(folder));
  Python builder =
      is_whole ? Python::query(interpreter_in(folder)) : create_builder(folder, python, relay);
  if (!is_file(ready)) {
    // The pip that came with an old Python cannot build today's archives. Where the index has no
    // newer one, it is still worth a try.
    discard(seeded);
    const ProcessResult upgrade = run_process(pip_command(
        builder, relay, {"-m", "pip", "install", "--upgrade", "pip", "setuptools", "wheel"},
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
                         Sources& sources, const Path& output) const {
  m_reporter->note(fmt::format("building {} from source", filename));
  const Path folder = m_folder / Digest::of(real_path(python.interpreter.path).string() +
                                            python.interpreter.version.str())
                                     .short_hex();
  const FileLock lock(folder.string() + ".lock");
  IndexRelay relay(
      [&](const std::string& name) { return build_requirements(name, python, sources); },
      sources.fetcher(), m_folder);
  const Python builder = prepare(folder, python, relay);
  relay.take_failure();  // The build is tried even if pip could not be upgraded.

  const TempDir work(m_folder);
  link_or_copy(archive, work.path() / filename);
  Command command = pip_command(
      builder, relay, {"-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheel", "./" + filename},
      build_seconds);
  command.folder = work.path();
  const ProcessResult result = run_process(command);
  if (const auto failure = result.succeeded() ? std::nullopt : relay.take_failure()) {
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

}  // namespace tfget::inline fetch
