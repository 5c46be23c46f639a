#include "client/conda/conda.hpp"

#include <algorithm>

#include "embedded/rattler_conda_py.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline conda {
namespace {

constexpr int default_seconds = 600;
constexpr std::string_view rattler_name = "py-rattler";

std::optional<Path> program_named(const std::string& name) {
  const auto program = find_program(name);
  return program ? std::optional(normal_path(*program)) : std::nullopt;
}

/// Makes the solver see `host` in place of this machine.
std::map<std::string, std::optional<std::string>> variables_for(const Host& host) {
  std::map<std::string, std::optional<std::string>> variables{
      {"CONDA_SUBDIR", conda_platform(host)},
      {"MAMBA_PLATFORM", std::nullopt},
      {"CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY", "false"},
      {"MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY", "false"},
      {"CONDA_OVERRIDE_CUDA", cuda_for_solver(host).value_or(NumericVersion()).str()}};
  if (host.arch == "x86_64") {
    const int level = microarch_level(host);
    variables["CONDA_OVERRIDE_ARCHSPEC"] = level > 1 ? fmt::format("x86_64_v{}", level) : "x86_64";
  }
  if (host.os == "linux") {
    // Where it is not known, the oldest that conda-forge still builds for.
    variables["CONDA_OVERRIDE_GLIBC"] =
        host.libc && host.libc->version ? host.libc->version->str() : "2.17";
  } else {
    variables[host.os == "windows" ? "CONDA_OVERRIDE_WIN" : "CONDA_OVERRIDE_OSX"] =
        host.os == "windows" ? "10" : "11.0";
  }
  return variables;
}

/// As conda does in its settings.
std::string with_variables_expanded(std::string_view text) {
  std::string expanded;
  while (contains(text, "$")) {
    expanded.append(cut(text, "$").first);
    text = cut(text, "$").second;
    const bool braced = consume(text, "{");
    const std::string name(take_while(text, [](char c) { return is_alnum(c) || c == '_'; }));
    expanded += environment_variable(name).value_or("$" + name);
    if (braced) {
      consume(text, "}");
    }
  }
  return expanded.append(text);
}

/// Its settings may take a channel's address from a variable of any name.
bool may_be_for_conda(std::string_view name, std::string_view value) {
  return contains(value, "://") && !holds_token(value) &&
         (names_a_proxy(name) || !(name.starts_with("PIP_") || name.starts_with("UV_")));
}

std::string stem_of(const JsonView& record) {
  return fmt::format("{}-{}-{}", record["name"].str(), record["version"].str(),
                     record["build_string"].str_or(record["build"].str_or()));
}

bool is_set(const std::string& variable) {
  const std::string value = lower(environment_value(variable));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

}  // namespace

std::unique_ptr<Conda> Conda::find(bool no_index, RattlerSource rattler, Reporter& reporter) {
  const std::string named = environment_value("TFGET_CONDA");
  if (named == "none" || (named.empty() && no_index)) {
    return nullptr;
  }
  if (named == rattler_name) {
    return std::make_unique<Conda>(std::move(rattler), reporter);
  }
  if (!named.empty()) {
    const auto program = program_named(named);
    if (!program) {
      throw Error(
          ErrorKind::usage,
          fmt::format("TFGET_CONDA is {}, and there is no such program", quoted_input(named)),
          "name micromamba, mamba or conda, or set it to `py-rattler` or `none`");
    }
    return std::make_unique<Conda>(*program, reporter);
  }
  for (const std::string& name : Strings{"micromamba", "mamba", environment_value("MAMBA_EXE"),
                                         "conda", environment_value("CONDA_EXE")}) {
    if (const auto program = program_named(name)) {
      return std::make_unique<Conda>(*program, reporter);
    }
  }
  return std::make_unique<Conda>(std::move(rattler), reporter);
}

Conda::Conda(RattlerSource rattler, Reporter& reporter)
    : m_name(rattler_name), m_rattler(std::move(rattler)), m_reporter(&reporter) {}

Conda::Answer Conda::run(const Strings& arguments, const Host* host) {
  if (m_command.empty()) {
    const auto [python, directory] = m_rattler();
    m_command = {python.string(),   "-I", "-B", "-c", std::string(embedded::rattler_conda_py),
                 directory.string()};
  }
  Command command{.arguments = m_command,
                  .time_limit_seconds = environment_seconds("TFGET_CONDA_TIMEOUT", default_seconds),
                  .output_limit = limits::index_page};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  if (host != nullptr) {
    command.environment = variables_for(*host);
  }
  command.owns_secret = may_be_for_conda;
  command.on_tick = [&](int seconds, std::string_view /*output*/) {
    constexpr int patience = 5;
    if (seconds == patience) {
      m_reporter->note(fmt::format("waiting for {} to read its channels", name()));
    }
  };
  const ProcessResult result = run_process(command);
  Answer answer{conda_document(result.output)};
  if (!result.succeeded() || !answer.document) {
    answer.complaint = complaint_in(answer.document, result.last_lines(6));
    if (!answer.complaint->unsatisfiable) {
      Strings& lines = answer.complaint->lines;
      lines.insert(lines.begin(),
                   result.succeeded() ? "it printed no JSON" : "it " + result.ending());
    }
  }
  return answer;
}

void Conda::give_up(std::string_view task, const CondaComplaint& complaint) const {
  throw Error(ErrorKind::unreachable, fmt::format("{} could not {}", name(), task),
              "check its channels and the network, raise TFGET_CONDA_TIMEOUT if it was slow, or do "
              "without it: TFGET_CONDA=none",
              complaint.lines);
}

const CondaSettings& Conda::settings() {
  if (m_settings) {
    return *m_settings;
  }
  // A name does not tell the dialect: the first mamba passed these commands on to conda.
  Answer answer;
  if (name() != "conda") {
    answer = run({"config", "list", "--json", "channels", "offline", "pkgs_dirs"}, nullptr);
    m_is_mamba = !answer.complaint;
  }
  if (!m_is_mamba) {
    Answer other = run({"config", "--json", "--show"}, nullptr);
    if (other.complaint) {
      give_up("show its settings", answer.complaint.value_or(*other.complaint));
    }
    answer = std::move(other);
  }
  m_settings = CondaSettings::from_json(answer.document.value().view());
  m_settings->offline = m_settings->offline || is_set("CONDA_OFFLINE");
  return *m_settings;
}

Conda::Answer Conda::ask(Strings arguments, const Host& host, bool add_forge) {
  arguments.emplace_back("--json");
  if (settings().offline) {
    arguments.emplace_back("--offline");
  }
  if (add_forge) {
    arguments.insert(arguments.end(), {"-c", "conda-forge"});
  }
  std::string key = join(arguments, " ");
  for (const auto& [variable, value] : variables_for(host)) {
    key += " " + value.value_or("");
  }
  if (const auto known = m_answers.find(key); known != m_answers.end()) {
    return known->second;
  }
  // A solve names an environment, which a dry run never makes.
  const TempDir scratch;
  if (arguments.front() == "create") {
    arguments.insert(arguments.end(), {"-p", (scratch.path() / "unused").string()});
  }
  return m_answers.emplace(key, run(arguments, &host)).first->second;
}

const std::vector<Url>& Conda::secret_channels() {
  const std::scoped_lock lock(m_mutex);
  if (m_secret_channels) {
    return *m_secret_channels;
  }
  std::string text;
  for (const char* variable : {"CONDA_CHANNELS", "CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS"}) {
    text += environment_value(variable) + "\n";
  }
  // py-rattler reads no settings file.
  if (const Answer info = m_rattler ? Answer() : run({"info", "--json"}, nullptr);
      info.document && !info.complaint) {
    const JsonView json = info.document->view();
    const JsonView files =
        json[json["config_files"].is_null() ? "populated config files" : "config_files"];
    for (const std::string& file : files.strings()) {
      text += is_file(file) ? with_variables_expanded(read_text(file)) + "\n" : "";
    }
  }
  std::vector<Url> channels = secret_channels_in(text);
  if (const Path file = home_folder() / ".mamba/auth/authentication.json"; is_file(file)) {
    const Json logins = read_json(file);
    extend(channels, secret_channels_in_logins(logins.view()));
  }
  return m_secret_channels.emplace(std::move(channels));
}

std::optional<CondaPackage> Conda::package_of(const JsonView& record) {
  const bool masked = contains(record["url"].str_or(), "***");
  auto package = package_from_record(record, masked ? secret_channels() : std::vector<Url>());
  if (package && settings().offline && !package->file.url.is_file()) {
    for (const Path folder : settings().package_folders) {
      if (is_file(folder / package->file.filename)) {
        package->file.url = Url::from_path(folder / package->file.filename);
        return package;
      }
    }
    return std::nullopt;
  }
  return package;
}

std::vector<CondaPackage> Conda::list(const std::string& package, const Host& host) {
  const auto failed = [](const Answer& answer) {
    return answer.complaint && !answer.complaint->unsatisfiable;
  };
  const bool add_forge = settings().may_add_forge() && !m_forge_failed;
  Answer answer = ask({"search", package}, host, add_forge);
  if (failed(answer) && add_forge && !settings().channels.empty()) {
    answer = ask({"search", package}, host, false);
    m_forge_failed = !failed(answer);
    if (m_forge_failed) {
      m_reporter->warn(
          fmt::format("{} cannot read conda-forge, so only its own channels are used", name()));
    }
  }
  if (failed(answer)) {
    give_up("search for " + package, answer.complaint.value());
  }
  std::vector<CondaPackage> found;
  std::set<Digest> seen;
  for (const JsonView& record : answer.complaint
                                    ? std::vector<JsonView>()
                                    : found_records(answer.document.value().view(), package)) {
    if (auto build = package_of(record);
        build && build->name == package && seen.insert(build->file.sha256.value()).second) {
      found.push_back(std::move(*build));
    }
  }
  return found;
}

std::vector<CondaPackage> Conda::search(const std::string& package, const Host& host) {
  if (conda_platform(host).empty()) {
    return {};
  }
  const std::scoped_lock lock(m_mutex);
  std::vector<CondaPackage> found;
  try {
    found = m_was_given_up ? found : list(package, host);
  } catch (const Error& error) {
    if (!m_rattler || error.kind() == ErrorKind::interrupted ||
        error.kind() == ErrorKind::integrity) {
      throw;
    }
    // Nobody asked for it, and many networks reach an index but no conda channel.
    m_was_given_up = true;
    m_reporter->warn(fmt::format("going on without conda's packages: {}{}", error.what(),
                                 error.details().empty() ? "" : ": " + error.details().back()));
  }
  std::ranges::stable_sort(found, std::greater(), [](const CondaPackage& build) {
    return std::pair(version_from_conda(build.version), build.build_number);
  });
  return found;
}

/// mamba describes each package that it would link. conda describes only those that it would fetch,
/// and has the records of the others in its cache.
CondaPackage Conda::linked_package(const JsonView& link, const JsonView& actions,
                                   const Host& host) {
  const std::string package = link["name"].str();
  const std::string stem = stem_of(link);
  std::vector<JsonView> records = actions["FETCH"].items();
  records.insert(records.begin(), link);
  for (const JsonView& record : records) {
    if (auto found = record["name"].str() == package ? package_of(record) : std::nullopt) {
      return std::move(*found);
    }
  }
  for (const Path folder : settings().package_folders) {
    if (const Path file = folder / stem / "info/repodata_record.json"; is_file(file)) {
      const Json record = read_json(file);
      if (auto found = record.view()["subdir"].str_or() == link["platform"].str_or()
                           ? package_of(record.view())
                           : std::nullopt) {
        return std::move(*found);
      }
    }
  }
  for (CondaPackage& found : list(package, host)) {
    if (fmt::format("{}-{}-{}", package, found.version, found.build) == stem) {
      return std::move(found);
    }
  }
  fail(ErrorKind::no_fit, "{} chose {}, which {}", name(), stem,
       settings().offline ? "is not in its offline cache, or has no SHA-256 in its channel"
                          : "has no SHA-256 in its channel");
}

std::vector<CondaPackage> Conda::solve(const Strings& specs, const Host& host) {
  const std::scoped_lock lock(m_mutex);
  Strings arguments{"create", "--dry-run", "--yes", "--no-pin"};
  if (settings(); !m_is_mamba) {
    arguments.emplace_back("--no-default-packages");
  }
  return change_by(std::move(arguments), specs, host).added;
}

CondaChange Conda::solve_in(const Path& root, const Strings& specs, const Host& host) {
  const std::scoped_lock lock(m_mutex);
  return change_by({"install", "--dry-run", "--yes", "-p", root.string()}, specs, host);
}

CondaChange Conda::change_by(Strings arguments, const Strings& specs, const Host& host) {
  const std::string wanted = join(specs, ", ");
  if (conda_platform(host).empty()) {
    fail(ErrorKind::no_fit, "conda has no packages for this platform, so it cannot provide {}",
         wanted);
  }
  const bool has_channels = !settings().channels.empty();
  const bool may_add_forge = settings().may_add_forge() && !m_forge_failed;
  arguments.insert(arguments.end(), specs.begin(), specs.end());
  // A channel that is added outranks the user's own, so those are tried alone first.
  Answer answer = ask(arguments, host, may_add_forge && !has_channels);
  if (answer.complaint && answer.complaint->unsatisfiable && may_add_forge && has_channels) {
    answer = ask(arguments, host, true);
  }
  if (answer.complaint && answer.complaint->unsatisfiable) {
    throw Error(ErrorKind::no_fit,
                fmt::format("{} cannot provide {} for {}", name(), wanted, conda_platform(host)),
                "", answer.complaint->lines);
  }
  if (answer.complaint) {
    give_up("solve for " + wanted, *answer.complaint);
  }
  const JsonView actions = answer.document.value().view()["actions"];
  CondaChange change;
  for (const JsonView& link : actions["LINK"].items()) {
    change.added.push_back(linked_package(link, actions, host));
  }
  for (const JsonView& record : actions["UNLINK"].items()) {
    change.removed[record["name"].str()] = stem_of(record);
  }
  return change;
}

}  // namespace tfget::inline conda
