#include "client/install/sdist.hpp"

#include "client/install/venv.hpp"
#include "schema/base/boot.hpp"
#include "schema/base/files.hpp"
#include "schema/model/tag.hpp"

namespace tfget {
namespace {

constexpr int build_seconds = 2 * 3600;
constexpr int setup_seconds = 600;

Command pip_command(const Python& builder, const std::vector<Url>& indexes,
                    const Strings& arguments, int seconds) {
  Command command = builder.command(arguments);
  command.time_limit_seconds = seconds;
  // In variables, where other users cannot read a password as they can in arguments.
  Strings addresses;
  for (const Url& index : indexes) {
    addresses.push_back(index.str_with_credentials());
  }
  command.environment = {{"PIP_NO_INDEX", addresses.empty() ? "1" : "0"},
                         {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                         {"PIP_NO_INPUT", "1"},
                         {"PIP_USER", "0"},
                         {"PIP_TARGET", std::nullopt},
                         {"PIP_PREFIX", std::nullopt},
                         {"PIP_REQUIRE_HASHES", "0"},
                         {"PIP_REQUIRE_VIRTUALENV", "0"},
                         {"PYTHONPATH", std::nullopt},
                         {"PYTHONHOME", std::nullopt}};
  if (!addresses.empty()) {
    command.environment["PIP_INDEX_URL"] = addresses.front();
    command.environment["PIP_EXTRA_INDEX_URL"] =
        join(Strings(addresses.begin() + 1, addresses.end()), " ");
  }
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
  if (const auto result = run_process(pip_command(builder, {}, seed, setup_seconds));
      !result.succeeded()) {
    throw Error(
        ErrorKind::failure,
        fmt::format("cannot set up pip for {}: it {}", python.interpreter.path, result.ending()),
        "", result.last_lines(5));
  }
  return builder;
}

Python prepare(const Path& folder, const Python& python, const std::vector<Url>& indexes) {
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
                         const std::vector<Url>& indexes, const Path& output) const {
  m_reporter->note(fmt::format("building {} from source", filename));
  const Path folder = m_folder / Digest::of(real_path(python.interpreter.path).string() +
                                            python.interpreter.version.str())
                                     .short_hex();
  const FileLock lock(folder.string() + ".lock");
  const Python builder = prepare(folder, python, indexes);

  const TempDir work(m_folder);
  link_or_copy(archive, work.path() / filename);
  Command command = pip_command(builder, indexes,
                                {"-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "--wheel-dir",
                                 "wheel", "./" + filename},
                                build_seconds);
  command.folder = work.path();
  const ProcessResult result = run_process(command);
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
