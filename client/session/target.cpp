#include "client/session/target.hpp"

#include "client/env/layout.hpp"
#include "client/env/restart.hpp"
#include "client/env/scripts.hpp"
#include "client/host/platform.hpp"
#include "client/imports/interpreter.hpp"
#include "client/session/node_envs.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline session {
namespace {

std::optional<Python> installed_release(const NumericVersion& version, const Config& config) {
  for (const Python& python : config.pythons()) {
    if (is_release_of(python.interpreter.version, version)) {
      return python;
    }
  }
  return std::nullopt;
}

/// A path, or a name on PATH.
Python named_python(const std::string& name) {
  const auto program = find_program(name);
  if (!program) {
    fail(ErrorKind::usage, "there is no interpreter {}", name);
  }
  return Python::query(*program);
}

Path default_root() {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (std::string active = environment_value(variable); !active.empty()) {
      return active;
    }
  }
  return ".venv";
}

/// Names a virtual environment in place of its interpreter, which then need not be run to find it.
TargetOptions by_its_folder(const TargetOptions& options) {
  const auto program =
      options.env.empty() && !options.python.empty() ? find_program(options.python) : std::nullopt;
  const Path root = program ? normal_path(*program).parent_path().parent_path() : Path();
  return program && is_file(root / "pyvenv.cfg") ? TargetOptions{.env = root} : options;
}

/// The first on PATH that is in no virtual environment.
std::string system_python() {
  for (const Path& folder : search_path()) {
    for (const char* name : {"python3", "python"}) {
      if (const auto program = find_program((folder / name).string());
          program && !is_file(folder.parent_path() / "pyvenv.cfg")) {
        return program->string();
      }
    }
  }
  fail(ErrorKind::usage,
       "--system was given, and there is no Python on PATH outside a virtual environment");
}

Path own_env_in(const Path& root, Target::Access access, const Config& config) {
  if (access >= Target::Access::change) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} contains several environments, one for each kind of host", root.string()),
        "name one of those inside it, or change them all with `install --per-host` or "
        "`sync --per-host`");
  }
  Host host = config.local_host();
  host.name = own_name();
  return env_for_node(root, host, config.reporter());
}

void refuse_if_managed(const Python& python, const Config& config) {
  const PipSettings pip = config.pip_settings();
  if (const PipSetting only_virtual =
          python.is_virtual ? PipSetting() : pip.find("require-virtualenv");
      only_virtual.is_on()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not in a virtual environment, which {} requires",
                            python.interpreter.path, only_virtual.origin),
                "use --env DIR, which makes one");
  }
  if (python.externally_managed && !pip.find("break-system-packages").is_on()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} is externally managed: its packages belong to the system, and "
                    "tfget does not write to it",
                    python.interpreter.path),
        "use --env DIR, which makes a virtual environment, or give --break-system-packages");
  }
}

}  // namespace

Target::Target(Config config, const TargetOptions& options, Access access,
               const InterpreterCheck& may_run)
    : m_config(std::move(config)), m_is_named(options.is_named()) {
  if (!options.prefix.empty()) {
    open_prefix(options, access);
    return;
  }
  if (options.system && !options.env.empty()) {
    fail(ErrorKind::usage, "give --system or --env, not both");
  }
  TargetOptions named = options;
  named.python = options.system && options.python.empty() ? system_python() : options.python;
  if (!options.directory.empty()) {
    open_directory(named, access);
    return;
  }
  const std::optional<Python> given = locate(may_run ? by_its_folder(named) : named);
  if (has_node_envs(m_root)) {
    m_root = own_env_in(m_root, access, m_config);
  }
  m_config.target = m_root;
  if (given && access >= Access::change) {
    refuse_if_managed(*given, m_config);
  }
  open(given, access, may_run);
  if (m_environment && access >= Access::change) {
    refuse_if_managed(m_environment->python(), m_config);
  }
  if (m_environment) {
    expect_named_python();
  }
  // Its pip may be asked for the index, and a check must run nothing of the environment's for that.
  if ((m_environment || m_base) && access != Access::check && !may_run) {
    m_config.python = m_environment ? m_environment->python() : *m_base;
  }
}

void Target::lock_or_wait(Access access) {
  if (access >= Access::change) {
    m_lock.emplace(m_root, m_config.reporter());
  } else {
    m_unfinished = wait_to_read(m_root, m_config.reporter());
  }
}

void Target::open_prefix(const TargetOptions& options, Access access) {
  if (options.is_named()) {
    fail(ErrorKind::usage, "--prefix is for C libraries, and goes with neither --env nor --python");
  }
  m_root = m_config.target = real_path(options.prefix);
  m_prefix_existed = stamp_of(m_root).has_value();
  if (m_prefix_existed ? !is_folder(m_root) : access == Access::check || access == Access::change) {
    fail(ErrorKind::usage, "there is no directory {}{}", m_root.string(),
         m_prefix_existed ? ", but a file of that name" : "");
  }
  if (access >= Access::change && m_prefix_existed && !is_writable(m_root)) {
    fail(ErrorKind::failure, "the prefix {} is read-only", m_root.string());
  }
  lock_or_wait(access);
  m_prefix.emplace(m_root);
}

void Target::open_directory(const TargetOptions& options, Access access) {
  locate(options);
  if (!m_base && options.python.empty() && is_file(interpreter_in(m_root))) {
    m_base = Python::query(interpreter_in(m_root));
  }
  const std::vector<Python> pythons = base_pythons();
  m_root = m_config.target = real_path(options.directory);
  if (pythons.empty() || (stamp_of(m_root) ? !is_folder(m_root)
                                           : access == Access::check || access == Access::change)) {
    fail(ErrorKind::usage, "--target takes a directory and a Python, and there is no {}",
         pythons.empty() ? "Python" : "directory " + m_root.string());
  }
  m_config.python = m_base = pythons.front();
  lock_or_wait(access);
  read_packages(m_base->installing_into(m_root));
}

std::vector<const Installed*> Target::packages() const {
  if (m_prefix) {
    return mapped(m_prefix->packages(), [](const Installed& package) { return &package; });
  }
  return m_environment ? m_environment->with_base_packages() : std::vector<const Installed*>();
}

std::vector<const Installed*> Target::named(const Strings& names) const {
  std::vector<const Installed*> found;
  for (const std::string& text : names) {
    const std::string name = parse_project_name(text);
    auto members = m_prefix ? packages() : m_environment.value().family_members(name);
    std::erase_if(members, [&](const Installed* package) {
      return m_prefix && package != m_prefix->library_for(name) && package->metadata.name != name;
    });
    for (const Installed* other : members.empty() && m_environment
                                      ? m_environment->importable()
                                      : std::vector<const Installed*>()) {
      if (other->metadata.name == name) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} is not installed in {}, which imports it from {}", text,
                                m_root.string(), other->info.parent_path().string()),
                    "remove it with the tool that put it there; after `setup.py develop`, that is "
                    "`pip uninstall`");
      }
    }
    if (members.empty()) {
      throw Error(ErrorKind::usage, fmt::format("{} is not installed in {}", text, m_root.string()),
                  m_environment ? m_environment->spelling_hint_for(text) : "");
    }
    std::ranges::copy_if(members, std::back_inserter(found),
                         [&](const Installed* member) { return !includes(found, member); });
  }
  return found;
}

void Target::expect_named_python() {
  const Interpreter& own = m_environment->python().interpreter;
  if (m_base ? m_base->interpreter.abi != own.abi
             : m_missing && !is_release_of(own.version, *m_missing)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} already has Python {}, not {}", m_root.string(), own.version.str(),
                            (m_base ? m_base->interpreter.version : *m_missing).str()),
                "name a new directory, or leave out --python");
  }
  m_missing.reset();
}

/// Returns the interpreter if it was named as the target and has no virtual environment.
std::optional<Python> Target::locate(const TargetOptions& options) {
  if (const auto version =
          stamp_of(options.python) ? std::nullopt : NumericVersion::try_parse(options.python)) {
    m_version = version;
    m_base = installed_release(*version, m_config);
    m_missing = m_base ? std::nullopt : version;
  } else if (!options.python.empty()) {
    m_base = named_python(options.python);
  }
  if (!m_base || !options.env.empty() || NumericVersion::try_parse(options.python)) {
    m_root = real_path(options.env.empty() ? default_root() : Path(options.env));
    return std::nullopt;
  }
  m_root = m_base->is_virtual ? real_path(m_base->prefix) : m_base->prefix;
  return m_base->is_virtual ? std::nullopt : m_base;
}

void Target::open(const std::optional<Python>& given, Access access,
                  const InterpreterCheck& may_run) {
  const auto is_there = [&] {
    return m_unfinished != Unfinished::creation &&
           (given || stamp_of(interpreter_in(m_root)) || is_folder(interpreter_folder(m_root)));
  };
  const auto is_free = [&] {
    return !stamp_of(m_root) ||
           (is_folder(m_root) &&
            list_folder(m_root).size() <= (is_folder(m_root / work_folder) ? 1U : 0U));
  };
  // Where an environment was being made, what has been saved since must not stop the next try.
  const bool was_begun = is_claimed(m_root);
  if (!is_there() && !is_free() && !was_begun) {
    throw Error(ErrorKind::usage,
                fmt::format("{} exists, and is not a Python environment", m_root.string()),
                "name a new or empty directory");
  }
  if (const Path interpreter = interpreter_in(m_root);
      !given && !was_begun && is_link(interpreter) && !is_file(interpreter) &&
      !is_folder(interpreter_folder(m_root))) {
    throw Error(ErrorKind::usage,
                fmt::format("the Python that {} was made from is gone: it was in {}",
                            m_root.string(), quoted_input(venv_setting(m_root, "home"))),
                "put that Python back, or make a new environment with --env DIR");
  }
  if (access >= Access::change && is_there() && !is_writable(m_root)) {
    fail(ErrorKind::failure, "the environment {} is read-only", m_root.string());
  }
  if (access < Access::change) {
    m_unfinished = wait_to_read(m_root, m_config.reporter());
  } else if (access == Access::create || is_there() || was_begun) {
    m_lock.emplace(m_root, m_config.reporter());
  }
  if (is_there() && (!may_run || may_run(*this))) {
    read_packages(given ? *given : Python::query(interpreter_in(m_root), m_config.probe_cache));
  } else if (!is_there() && (access == Access::check || access == Access::change)) {
    throw Error(ErrorKind::usage, fmt::format("there is no environment at {}", m_root.string()),
                "name one with --env DIR or --python EXE");
  }
}

void Target::read_packages(Python python) {
  const CheckHistory history = m_config.history();
  m_environment.emplace(std::move(python), history);
  if (m_environment->layout().root() != m_root) {
    fail(ErrorKind::usage, "{} is not an environment: its interpreter belongs to {}",
         m_root.string(), m_environment->layout().root().string());
  }
  const auto save = [&](const Installed& package) {
    m_lock&& is_writable(package.info) ? package.save_receipt() : history.record(package);
  };
  if (check_after_restart(*m_environment, save, m_config.reporter())) {
    m_environment = Environment(m_environment->python(), history);
  }
}

void Target::look_for_files() {
  if (m_environment) {
    m_environment->look_for_files();
  }
}

std::vector<Python> Target::base_pythons() const {
  if (m_missing) {
    throw NoPython(ErrorKind::usage, fmt::format("no Python {} was found", m_missing->str()),
                   "`tfget host` lists the Pythons that were found");
  }
  return m_base ? std::vector<Python>{*m_base} : m_config.pythons();
}

}  // namespace tfget::inline session
